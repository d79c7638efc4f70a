"""A song in another key: how one is asked for, and its id and title."""

import re

from roadie.model.tracks import Step, Track

MOST_SEMITONES = 6
TOO_FAR = f"A key can be at most {MOST_SEMITONES} semitones up or down."

# A bare number needs its sign, with a space before and none after: "Blink-182", "+44" and "Prince - 7" are names.
_ASKED = re.compile(
    r"""(?<=\S),?(?:\s+[-–](?=\s+key))?\s+[(\[]?(?:
        (?:in\s)?(?:key|pitch|transpose):?\s*(?P<sign>[-+−–]|up|down)\s*(?P<size>\d\d?)(?:\s*semitones?)?
        | (?P<worded_sign>[-+−–]|up|down)\s*(?P<worded_size>\d\d?)\s*(?:semitones?|keys?)
        | (?P<late_size>\d\d?)\s*(?:semitones?|keys?)\s(?P<late_sign>up|down|higher|lower)
        | (?P<bare_sign>[-+−–])(?P<bare_size>[0-6])
    )[)\]]?$""",
    re.IGNORECASE | re.VERBOSE,
)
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
    return text[: found.start()], int(size) if sign.lower() in ("+", "up", "higher") else -int(size)


def with_key(words: str, semitones: int) -> str:
    return f"{words} key {semitones:+}" if semitones else words


def key_id(original_id: str, semitones: int) -> str:
    return KEYS[semitones].id_after(original_id) if semitones else original_id


def in_key(track: Track, semitones: int) -> Track:
    return KEYS[semitones].applied_to(track) if semitones else track
