"""Writes the bracketed end of a title, which tells one cut of a song from the others."""

import re
import textwrap

from workers.names.channels import Brand
from workers.names.cuts import cut_marks
from workers.names.labels import is_backing, unknown_words
from workers.names.parts import Anatomy, Part
from workers.names.spelling import fold, squash

_MAX_MARK_LENGTH = 24
_MAX_REMARKS = 2


def suffix(anatomy: Anatomy, song: str, artist: str | None, *, title: str, channel: str, brand: Brand | None) -> str:
    """Known marks, then words that the name left over, then the cut's maker. Empty when there are none."""
    marks = cut_marks(" | ".join(label.text for label in anatomy.labels))
    asides = [*(part for part in anatomy.parts[1:] if part.text not in song), *anatomy.labels]
    remarks = dict.fromkeys(words for aside in asides for words in _remarks(aside, song, artist))
    shown = [_shorten(words) for words in remarks if not re.search(_whole(fold(words)), fold(f"{song}|{channel}"))]
    maker = brand.name if brand else _maker(title, channel, artist)
    listed = ", ".join(filter(None, [*marks, *shown[:_MAX_REMARKS], maker]))
    return f" [{listed}]" if listed else ""


def _remarks(aside: Part, song: str, artist: str | None) -> list[str]:
    """Words that may tell songs or cuts apart. After a bar come slogans, so there only numbered ones count."""
    if not squash(aside.text):
        return []  # As most are, which spares compiling a pattern for each song.
    names = "|".join(_whole(name) for name in (song, artist, "by") if name)
    unknown = unknown_words(re.sub(names, "|", aside.text, flags=re.IGNORECASE))
    return [words for words in unknown if "|" not in aside.gap or re.search(r"\d", words)]


def _whole(words: str) -> str:
    return rf"(?<!\w){re.escape(words)}(?!\w)"


def _maker(title: str, channel: str, artist: str | None) -> str:
    """The brand of a karaoke cut from a channel that isn't in the table: the start of the channel's name."""
    if not is_backing(f"{title} {channel}") or squash(channel) == squash(artist or ""):
        return ""
    return _shorten(re.split(r"[|,(\[\]]| - ", channel)[0].strip(" ."))


def _shorten(words: str) -> str:
    return next(iter(textwrap.wrap(words, _MAX_MARK_LENGTH)), "")
