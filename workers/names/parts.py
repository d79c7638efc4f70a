"""Takes a video title apart: the parts that may be names, a credited artist, and the labels."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from workers.names.labels import describes_upload, is_all_labels, is_backing, split_labels
from workers.names.spelling import BRACKETS, any_word, fold, squash


@dataclass(frozen=True)
class Part:
    """A stretch of a title's words."""

    text: str
    gap: str
    """The separators and labels since the previous part."""


@dataclass(frozen=True)
class Anatomy:
    parts: tuple[Part, ...]
    """What may name a song or an artist."""
    credit: str | None
    """The artist, when a phrase such as "in the style of" names one."""
    labels: tuple[Part, ...]


_CREDIT_PHRASE = any_word(r"""
    in the style of|(?:as )?made (?:popular|famous) by|(?:as )?populari[sz]ed by|(?:originally |as )?performed by
    |originally by|original song by|(?:al|en el) estilo de|no estilo de|dans le style de|rendu celebre par
    |nello stile di|im stil von""")
_CREDIT = re.compile(rf'{_CREDIT_PHRASE}:? ?(?:"(?P<quoted>[^"]+)"|(?P<bare>(?:(?! - )[^()\[\]|])+))')
_CLUTTER = re.compile(r"\.(?:mp[34g]|avi|wmv|mkv|mov|flv|webm)$|(?<!\S)[#@][^\W\d][^\s(\[]*", re.IGNORECASE)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SEPARATOR = rf" -+(?!\d\b)|-+ |--+|[|•·]| [/~_*:]+ |//|(?<=[{_CJK})])[/-]|[/-](?=[{_CJK}])|(?=[《「『])|(?<=[》」』])"
_LETTER_AS_BAR = re.compile(r" l | I (?=(?i:karaoke))")
_BRACKETS_OR_SEPARATOR = re.compile(rf"(?P<brackets>{BRACKETS.pattern})|{_SEPARATOR}")
_EDGES = " -:,;*~_/+="


def take_apart(title: str, channel: str) -> Anatomy:
    text, credit = _take_credit(_without_clutter(title))
    # On a karaoke cut, the channel's name is a signature. On an original it is usually the artist's.
    signature = squash(channel) if _says(channel) and is_backing(f"{title} {channel}") else None

    parts: list[Part] = []
    labels: list[Part] = []
    gap = ""
    for piece, boundary in _pieces(text):
        opening, name, closing = split_labels(piece)
        name = name.strip(_EDGES)
        is_signed = signature in (squash(piece), squash(name)) and (bool(parts) or is_backing(channel))
        if is_signed or not _is_name(name, len(parts), before=gap + opening, after=closing):
            labels.append(Part("" if is_signed else piece, gap))
            gap += f" {piece}"
        else:
            parts.append(Part(name, gap + opening))
            labels += [Part(opening, gap), Part(closing, gap)]
            gap = closing
            divider, rest, _ = split_labels(closing)
            if not is_all_labels(rest) and squash(rest) != signature:
                parts.append(Part(rest.strip(_EDGES), divider))
        labels.append(Part(boundary, ""))
        gap += boundary
    return Anatomy(tuple(parts), credit, tuple(labels))


def _is_name(words: str, found: int, *, before: str, after: str) -> bool:
    """Whether `words` may be a name, given how many were `found` already and the labels around them."""
    if not _says(words) or (found >= 2 and (after or describes_upload(words))):
        return False
    # "Maria - Karaoke 2" numbers the cut.
    if found and words.isdigit() and before[-1:].isalpha():
        return False
    # "1999" or "Music" is a song only where a song is expected: first, or right after "Artist - ".
    is_expected = found == 0 or (found == 1 and before.strip() == "-" and " " not in words)
    return is_expected or not is_all_labels(words)


def _says(text: str) -> bool:
    return bool(squash(text))


def _without_clutter(title: str) -> str:
    """Drops hashtags and a file ending, and turns emoji into separators, which is how they are used."""
    return "".join(
        "|" if unicodedata.category(character) == "So" and character not in "°©®™♭" else character
        for character in _LETTER_AS_BAR.sub(" | ", _CLUTTER.sub("", title))
    )


def _take_credit(text: str) -> tuple[str, str | None]:
    match = _CREDIT.search(fold(text))
    if not match:
        return text, None
    start, end = match.span("quoted" if match["quoted"] else "bare")
    opening, artist, closing = split_labels(text[start:end])
    return f"{text[: match.start()]}|{opening}{closing}{text[match.end() :]}", artist.strip(_EDGES) or None


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of words, with the separator or bracketed label that ends it."""
    start = 0
    for match in _BRACKETS_OR_SEPARATOR.finditer(text):
        is_tag = match.start() == 0 and match[0].startswith("[")
        if match["brackets"] and not (is_tag or describes_upload(match[0][1:-1].strip())):
            continue
        yield text[start : match.start()].strip(), match[0]
        start = match.end()
    yield text[start:].strip(), ""
