"""Takes a video title apart: the parts that may be names, a credited artist, and the labels."""

import re
import unicodedata
from dataclasses import dataclass

from workers.names.labels import has_label, is_all_labels, is_label_in_brackets, split_labels
from workers.names.spelling import any_word, fold, squash


@dataclass(frozen=True)
class Parts:
    names: tuple[str, ...]
    """In the order written. Usually a title and an artist, either way round."""
    credit: str | None
    """The artist, when a phrase such as "in the style of" names one."""
    labels: str


_CREDIT_PHRASE = any_word(r"""
    in the style of|(?:as )?made (?:popular|famous) by|(?:as )?populari[sz]ed by|(?:originally |as )?performed by
    |originally by|(?:original )?song by|(?:al|en el) estilo de|no estilo de|dans le style de|rendu celebre par
    |nello stile di|im stil von""")
_CREDIT = re.compile(rf'{_CREDIT_PHRASE}:? ?(?:"(?P<quoted>[^"]+)"|(?P<bare>(?:(?! - )[^()\[\]|])+))')
_BRACKETS = re.compile(r"\((?P<round>[^()]*)\)|\[(?P<square>[^\[\]]*)\]")
_CLUTTER = re.compile(r"\.(?:mp[34g]|avi|wmv|mkv|mov|flv|webm)$|(?<!\S)[#@][^\W\d]\S*", re.IGNORECASE)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SEPARATOR = re.compile(
    rf" -+(?!\d\b)|-+ |--+|[|•·]| [/~_*]+ |//|(?<=[{_CJK})])[/-]|[/-](?=[{_CJK}])|(?=[《「『])|(?<=[》」』])"
)
_EDGES = " -:,;*~_/+="


def take_apart(title: str, channel: str) -> Parts:
    text = _CLUTTER.sub("", title)
    text = "".join("|" if _is_picture(character) else character for character in text)
    text, credit = _take_credit(text)
    text, labels = _take_bracketed_labels(text)

    names: list[str] = []
    for piece in _split(text):
        opening, name, closing = split_labels(piece)
        name = name.strip(_EDGES)
        # "Piano" or "1999" may be a song, but not beside a label or after both names.
        only_labels = is_all_labels(name) and bool((closing and names) or len(names) >= 2 or (opening and names))
        if only_labels or not squash(name) or _is_signature(piece, channel, after_name=bool(names)):
            labels.append(piece)
        else:
            names.append(name)
            labels += [opening, closing]
    return Parts(tuple(names), credit, " | ".join(labels))


def _is_picture(character: str) -> bool:
    return unicodedata.category(character) == "So" and character not in "°©®™♭"


def _take_credit(text: str) -> tuple[str, str | None]:
    match = _CREDIT.search(fold(text))
    if not match:
        return text, None
    start, end = match.span("quoted" if match["quoted"] else "bare")
    _, artist, closing = split_labels(text[start:end])
    return f"{text[: match.start()]}|{closing}{text[match.end() :]}", artist.strip(_EDGES) or None


def _take_bracketed_labels(text: str) -> tuple[str, list[str]]:
    labels = []

    def take(match: re.Match[str]) -> str:
        inside = match[0][1:-1].strip()
        opens_title = match["square"] is not None and match.start() == 0
        if not (opens_title or is_label_in_brackets(inside)):
            return match[0]
        labels.append(inside)
        return "|"

    return _BRACKETS.sub(take, text), labels


def _split(text: str) -> list[str]:
    """Splits at separators, except those inside brackets."""
    masked = _BRACKETS.sub(lambda match: "(" + "x" * (len(match[0]) - 2) + ")", text)
    cuts = [0, *(edge for match in _SEPARATOR.finditer(masked) for edge in match.span()), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True)]


def _is_signature(piece: str, channel: str, *, after_name: bool) -> bool:
    """Whether `piece` is the uploader's name. At the front it may well be an artist on their own channel."""
    return squash(piece) == squash(channel) and (after_name or has_label(channel))
