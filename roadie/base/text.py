"""Text that is safe to show, and phrases that the commands and the console share."""

import re
import unicodedata

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# Not the joiners, which Persian and emoji need.
_INVISIBLE = re.compile("[\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb]")
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)|[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")


def visible(text: str) -> str:
    """Without colour codes and invisible characters, but with its tabs and line ends."""
    return _INVISIBLE.sub("", _TERMINAL_CODES.sub("", text))


def printable(text: str) -> str:
    """Without whatever could steer a terminal, start a new line, hide or reverse the text around it."""
    return _INVISIBLE.sub("", _CONTROLS.sub(" ", text))


def one_line(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(printable(text).split()))


def is_blank(text: str) -> bool:
    """Whether it would show as nothing. Joiners and marks need a letter, and some letters are only fillers."""
    return not any(unicodedata.category(it)[0] in "LNPS" for it in set(text) - set("\u115f\u1160\u2800\u3164\uffa0"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    for unit, scale in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= scale:
            return counted(int(seconds // scale), unit)
    return counted(max(int(seconds), 0), "second")


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}"


def song_name(artist: str | None, title: str | None) -> str:
    return " - ".join(filter(None, (artist, title)))
