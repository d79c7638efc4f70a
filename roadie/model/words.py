"""The one way of comparing what someone typed with a song's name."""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz.distance import OSA

_PLAIN_LETTERS = str.maketrans(
    # Letters that Unicode doesn't take apart into a plain letter and an accent.
    dict(zip("đðøłħŧıŋə", "ddolhtine", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th", "&": " and ", "＆": " and "}
    | dict.fromkeys("'’‘`´ʻʼ", "")
    | {chr(katakana): chr(katakana - 0x60) for katakana in range(0x30A1, 0x30F7)}
)
# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. In other scripts a mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_SIGNS_AS_LETTERS = {"!": "i", "$": "s"}
_SIGN_IN_WORD = re.compile(r"(?<=[a-z])[!$](?=[a-z])")
_NOT_ALPHANUMERIC = re.compile(r"[^\w\s]|_")
_NUMBER = re.compile(r"\d+|\b(?:i[ivx]+|[vx][iv]*)\b")


def plain_words(text: str) -> list[str]:
    """In lower case, without accents or punctuation. P!nk is "pink", and both & and 'n' are "and"."""
    text = text.translate(_PLAIN_LETTERS)  # Before a lone accent can come apart into a space.
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
    bare = bare.replace(" + ", " and ")
    bare = _SIGN_IN_WORD.sub(lambda sign: _SIGNS_AS_LETTERS[sign[0]], unicodedata.normalize("NFC", bare))
    return ["and" if word == "n" else word for word in _NOT_ALPHANUMERIC.sub(_space_unless_mark, bare).split()]


def _space_unless_mark(found: re.Match[str]) -> str:
    return found[0] if unicodedata.category(found[0]) in ("Mn", "Mc") else " "


def allowed_typos(word: str) -> int:
    """In a short word or a number, another letter makes another word."""
    return 0 if len(word) < 4 or _NUMBER.search(word) else 1 if len(word) < 7 else 2


def typos_between(typed: Sequence[str], name: Sequence[str]) -> int | None:
    """None if they are different names. Spaces don't count, as Korean and AC/DC are typed with and without."""
    ours, theirs = "".join(typed), "".join(name)
    if ours == theirs:
        return 0 if ours else None
    if _NUMBER.findall(" ".join(typed)) != _NUMBER.findall(" ".join(name)):
        return None
    if (typos := OSA.distance(ours, theirs, score_cutoff=3)) > min(len(theirs) // 4, 3):
        return None
    if len(typed) != len(name):
        return typos if typos <= (len(theirs) >= 8) else None
    return typos if all(map(_is_alike, typed, name)) else None


def _is_alike(typed: str, word: str) -> bool:
    return OSA.distance(typed, word) <= allowed_typos(max(typed, word, key=len)) or sorted(typed) == sorted(word)
