"""Evens out the many ways to type the same title."""

import re
import unicodedata

# YouTube allows 100 characters. The cut bounds the time that any pattern here can take.
MAX_LENGTH = 300

_PLAIN_FORMS = str.maketrans("（）［］【】〔〕{}｜／⧸－–—―‒−＂“”„«»：", '()[][][]()|//------"""""":')
_JOINERS = "\u200c\u200d"


def tidy(text: str) -> str:
    """One line of bounded length, with plain brackets, dashes and quotes, and nothing invisible."""
    text = unicodedata.normalize("NFC", text[:MAX_LENGTH]).translate(_PLAIN_FORMS)
    return " ".join("".join(filter(_is_visible, text)).split())


def fold(text: str) -> str:
    """Lower case without Latin accents. It keeps the length, so a match in it is a span of `text` too."""
    return "".join(map(_fold_letter, text))


def squash(text: str) -> str:
    """Folded letters and digits alone, so that "Vocal-Star" equals "vocalstar"."""
    return re.sub(r"[\W_]", "", fold(text))


def any_word(alternatives: str) -> str:
    """A pattern for folded text that matches whole Latin words, and other scripts anywhere."""
    whole = r"(?:(?<![a-z0-9'’])|(?![a-z0-9])){}(?:(?![a-z0-9'’])|(?<![a-z0-9]))"
    return whole.format("(?:" + re.sub(r"\s*\n\s*", "", alternatives) + ")")


def _is_visible(character: str) -> bool:
    if character.isspace() or character in _JOINERS:
        return True
    return unicodedata.category(character) not in ("Cc", "Cf", "Cs") and character not in "\ufe0e\ufe0f"


def _fold_letter(letter: str) -> str:
    base = unicodedata.normalize("NFKD", letter)[0].lower()[0].replace("đ", "d")
    return base if base.isascii() and base.isalnum() else letter.lower()[0]
