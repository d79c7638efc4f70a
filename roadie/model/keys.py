"""A song in another key: how one is asked for, and its id and title."""

import re
from dataclasses import replace

from roadie.model.tracks import Track, is_external_id, is_youtube_id, with_remark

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
_ID = re.compile(rf"key\.(up|down)([1-{MOST_SEMITONES}])-(.+)")


def split_key(text: str) -> tuple[str, int]:
    """The words, and the semitones that their end asks for. Those may be over the limit."""
    if not (found := _ASKED.search(text)):
        return text, 0
    size, sign = sorted(filter(None, found.groups()), key=str.isdigit, reverse=True)
    return text[: found.start()], int(size) if sign.lower() in ("+", "up", "higher") else -int(size)


def with_key(words: str, semitones: int) -> str:
    return f"{words} key {semitones:+}" if semitones else words


def key_id(original_id: str, semitones: int) -> str:
    way = "up" if semitones > 0 else "down"
    return f"key.{way}{abs(semitones)}-{original_id.replace('.', '-')}" if semitones else original_id


def original_of(external_id: str) -> tuple[str, int]:
    """The id of the song in its own key, and the semitones from there."""
    if found := _ID.fullmatch(external_id):
        way, size, rest = found.groups()
        original_id = rest if is_youtube_id(rest) else rest.replace("-", ".", 1)
        if is_external_id(original_id) and not original_id.startswith("key."):
            return original_id, int(size) if way == "up" else -int(size)
    return external_id, 0


def in_key(track: Track, semitones: int) -> Track:
    if not semitones:
        return track
    title = with_remark(track.title, f"Key {semitones:+}")
    return replace(track, external_id=key_id(track.external_id, semitones), title=title)
