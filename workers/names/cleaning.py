"""Turns a video's title into a song's title and artist."""

import re
from dataclasses import dataclass

from workers.names.channels import Brand, find_brand
from workers.names.cuts import cut_marks
from workers.names.order import title_comes_first
from workers.names.parts import Parts, take_apart
from workers.names.spelling import tidy

_QUOTED = re.compile(r"""["《「『]([^"]+)["》」』]|'(.+)'""")


@dataclass(frozen=True)
class Name:
    title: str
    """Never empty. Ends with what tells this cut from others, as in "Zombie [Lower Key, Sing King]"."""
    artist: str | None


def clean_name(raw_title: str, channel: str | None) -> Name:
    """The song that a video's title names. When unsure, it keeps the words and leaves the artist out."""
    text, channel = tidy(raw_title), tidy(channel or "")
    parts = take_apart(text, channel)
    if not parts.names:
        return Name(text or "Untitled", None)

    brand = find_brand(text, channel)
    title, artist = _title_and_artist(parts, text, brand)
    marks = cut_marks(parts.labels) + ([brand.name] if brand else [])
    suffix = f" [{', '.join(marks)}]" if marks else ""
    return Name(_unquote(title) + suffix, artist and _unquote(artist))


def _title_and_artist(parts: Parts, text: str, brand: Brand | None) -> tuple[str, str | None]:
    first, *others = parts.names
    if parts.credit or not others:
        return first, parts.credit
    second = others[0]
    match title_comes_first(first, second, text, brand):
        case True:
            return first, second
        case False:
            return second, first
        case None:
            return " - ".join(parts.names), None


def _unquote(name: str) -> str:
    match = _QUOTED.fullmatch(name)
    return (match[1] or match[2]).strip() if match else name
