"""A song in another key: how one is asked for, and its id and title."""

import re

from roadie.model.tracks import Step, Track

MOST_SEMITONES = 6
TOO_FAR = f"A key can be at most {MOST_SEMITONES} semitones up or down."

# A bare number needs its sign, with a space before and none after: "Blink-182", "+44" and "Prince - 7" are names.
_UP = r"\+|up|higher|plus|subir|sube|arriba|acima|m[aá]s.alto|aumentar|monter|t[aă]ng|n[aâ]ng|l[eê]n|naik|升高?|올려"
_DOWN = r"[-−–]|down|lower|minus|bajar?|abajo|m[aá]s.bajo|baixar|abaixo|baisser|h[aạ]|gi[aả]m|xu[oố]ng|turun|降低?|내려"
_NUMBERS = ("one un uno 一", "two dos 二 两 兩", "three tres 三", "four 四", "five 五", "six 六")
_VALUES = {word: value for value, words in enumerate(_NUMBERS, start=1) for word in words.split()}
_SIGN, _WORD, _SIZE = f"{_UP}|{_DOWN}", f"(?![-+−–])(?:{_UP}|{_DOWN})", rf"\d\d?|{'|'.join(_VALUES)}"
# Whatever people call them, they mean the steps of a karaoke machine's key control.
_UNIT = r"(?:semi|demi-)?ton(?:e|o)?s?|tom|keys?|(?:half[ -])?steps?|nada|키|[个個]?(?:key|[调調]|半音|度)"
_ASKED = re.compile(
    rf"""(?<=\S)(?:,?(?:\s+[-–](?=\s+key))?\s+[(\[]?|[(（]?(?=[升降])|(?<=[\u3040-\ud7af])(?=[-+]))(?:
        (?:in\s)?(?:key|pitch|transpose|tone|tono|tom):?\s*({_SIGN})\s*(\d\d?)(?:\s*(?:{_UNIT}))?
        | ({_SIGN})\s*(?:by\s)?({_SIZE})\s*(?:{_UNIT})
        | ({_SIZE})\s*(?:{_UNIT})\s?({_WORD})
        | ([-+−–])([0-6])
        | ({_WORD})\s*(?:by\s)?([1-6二两兩三]|two|three)
        | ([1-6])\s(up|down)
    )[)\]）]?(?:,?\s+(?:karaoke|please|pls))?$""",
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
    parts = [it.lower() for it in found.groups() if it]
    size = next(int(it) if it.isdecimal() else _VALUES[it] for it in parts if it.isdecimal() or it in _VALUES)
    return text[: found.start()], size if any(re.fullmatch(_UP, it) for it in parts) else -size


def with_key(words: str, semitones: int) -> str:
    return f"{words} key {semitones:+}" if semitones else words


def key_id(original_id: str, semitones: int) -> str:
    return KEYS[semitones].id_after(original_id) if semitones else original_id


def in_key(track: Track, semitones: int) -> Track:
    return KEYS[semitones].applied_to(track) if semitones else track
