"""Evens out the many ways to type the same title."""

import re
import unicodedata
from functools import lru_cache

from roadie.base.text import one_line

# YouTube allows 100 characters. The cut bounds the time that any pattern here can take.
MAX_LENGTH = 300

BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
FEATURING = re.compile(r" [(\[]?(?:ft|feat|featuring)\b.*", re.IGNORECASE)

_PLAIN_FORMS = str.maketrans("（）［］【】〔〕{}｜／⧸－–—―‒−＂“”„«»：", '()[][][]()|//------"""""":', "\ufe0e\ufe0f")


def tidy(text: str) -> str:
    """One line of bounded length, with plain brackets, dashes and quotes, and nothing invisible."""
    return one_line(text[:MAX_LENGTH].translate(_PLAIN_FORMS))


def fold(text: str) -> str:
    """Lower case without Latin accents. It keeps the length, so a match in it is a span of `text` too."""
    return text.lower() if text.isascii() else "".join(map(_fold_letter, text))


def squash(text: str) -> str:
    """Folded letters and digits alone, so that "Vocal-Star" equals "vocalstar"."""
    return re.sub(r"[\W_]", "", fold(text))


def any_word(alternatives: str) -> str:
    """A pattern for folded text that matches whole Latin words, and other scripts anywhere."""
    whole = r"(?:(?<![a-z0-9'’])|(?![a-z0-9])){}(?:(?![a-z0-9'’])|(?<![a-z0-9]))"
    return whole.format("(?:" + re.sub(r"\s*\n\s*", "", alternatives) + ")")


@lru_cache(maxsize=4096)
def _fold_letter(letter: str) -> str:
    base = unicodedata.normalize("NFKD", letter)[0].lower()[0].replace("đ", "d")
    return base if base.isascii() and base.isalnum() else letter.lower()[0]
