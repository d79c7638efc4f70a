"""Text that is safe to show, and phrases that the commands and the console share."""

import re
import unicodedata

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# Not the joiners, which Persian and emoji need.
_INVISIBLE = re.compile("[\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb]")


def printable(text: str) -> str:
    """Without whatever could steer a terminal, start a new line, hide or reverse the text around it."""
    return _INVISIBLE.sub("", _CONTROLS.sub(" ", text))


def one_line(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(printable(text).split()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def song_name(artist: str | None, title: str | None) -> str:
    return " - ".join(filter(None, (artist, title)))
