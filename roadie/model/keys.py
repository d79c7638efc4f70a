"""A song in another key: how one is asked for, and its id and title."""

import re

from roadie.model.tracks import Step, Track

MOST_SEMITONES = 6
TOO_FAR = f"A key can be at most {MOST_SEMITONES} semitones up or down."

# A bare number needs its sign, with a space before and none after: "Blink-182", "+44" and "Prince - 7" are names.
_UP = r"\+|up|higher|subir|sube|arriba|acima|aumentar|monter|tăng|nâng|lên|naik|升高?|高"
_DOWN = r"[-−–]|down|lower|bajar|baja|abajo|baixar|abaixo|baisser|hạ|giảm|xuống|turun|降低?|低"
_SIGN = f"{_UP}|{_DOWN}"
# Whatever people call them, they mean the steps of a karaoke machine's key control.
_UNIT = r"(?:semi|demi-)?ton(?:e|o)?s?|tom|keys?|(?:half[ -])?steps?|nada|[个個]?(?:key|[调調]|半音|度)"
_ASKED = re.compile(
    rf"""(?<=\S)(?:,?(?:\s+[-–](?=\s+key))?\s+[(\[]?|[(（]?(?=[升降]))(?:
        (?:in\s)?(?:key|pitch|transpose|tone|tono|tom):?\s*({_SIGN})\s*(\d\d?)(?:\s*(?:{_UNIT}))?
        | ({_SIGN})\s*(\d\d?)\s*(?:{_UNIT})
        | (\d\d?)\s*(?:{_UNIT})\s((?![-+−–]){_SIGN})
        | ([-+−–])([0-6])
        | (?![-+−–])({_SIGN})\s*([1-6])
    )[)\]）]?$""",
    re.IGNORECASE | re.VERBOSE,
)
USUAL_CHANGES = {"Lower Key": -2, "Higher Key": 2}
KEYS = {
    it: Step(name=f"key.{'up' if it > 0 else 'down'}{abs(it)}", remark=f"Key {it:+}", asked_as=f"key {it:+}")
    for it in range(-MOST_SEMITONES, MOST_SEMITONES + 1)
    if it
}


def split_key(text: str) -> tuple[str, int]:
    """The words, and the semitones that their end asks for. Those may be over the limit."""
    if not (found := _ASKED.search(text)):
        return text, 0
    size, sign = sorted(filter(None, found.groups()), key=str.isdigit, reverse=True)
    return text[: found.start()], int(size) if re.fullmatch(_UP, sign, re.IGNORECASE) else -int(size)


def with_key(words: str, semitones: int) -> str:
    return f"{words} key {semitones:+}" if semitones else words


def key_id(original_id: str, semitones: int) -> str:
    return KEYS[semitones].id_after(original_id) if semitones else original_id


def in_key(track: Track, semitones: int) -> Track:
    return KEYS[semitones].applied_to(track) if semitones else track
