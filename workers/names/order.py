"""Decides which of two names is the song and which is the artist."""

import re

from workers.names.channels import Brand
from workers.names.spelling import any_word, fold

_VIETNAMESE = re.compile(r"[ăđơưĩũ\u1ea0-\u1ef9]", re.IGNORECASE)
_KANA_OR_HANGUL = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]")
_KARAOKE_THEN_NAME = re.compile(r"karaoke (?!version)\w")

# Words that are common in song titles and rare in artists' names.
_SONG_WORDS = re.compile(
    any_word(r"""
    i|you|your|me|my|we|us|it|is|are|be|to|in|on|for|this|that|what|when|how|all|not|love|heart|never|without
    |[a-z]+['’](?:t|m|re|ll|ve)|it['’]s|que|te|tu|mi|yo|se|amor|sin|por|para|voce|nao|eu|meu|minha|je|moi|toi|ich
    |ako|ko|ka|mo|ang|ng|sa|na|ikaw|kita|aku|kau|cinta|hati|yang""")
)
_BAND_WORDS = re.compile(
    r"^(?:the \w+s|los \w+|grupo .*|banda .*)$|\b(?:band|brothers|sisters|orchestra)$| & |, \w+ \w"
)


def title_comes_first(first: str, second: str, raw_title: str, brand: Brand | None) -> bool | None:
    """Weighs the signs for each order. None when they cancel out."""
    if brand and brand.title_first is not None:
        return brand.title_first
    weight = _custom(raw_title, first, second) + 2 * (_songness(first) - _songness(second))
    return weight > 0 if weight else None


def _custom(raw_title: str, first: str, second: str) -> int:
    """What titles of this shape usually do: above zero for the song first, below for the artist first."""
    if _KARAOKE_THEN_NAME.match(fold(raw_title)):
        return 3
    if _KANA_OR_HANGUL.search(raw_title) or _VIETNAMESE.search(raw_title):
        return 1
    if first.isupper() and not second.isupper() and (" " in first or len(first) > 5):
        return 1
    return -1


def _songness(name: str) -> int:
    folded = fold(name)
    if name[0] in '"《「『':
        return 3
    return bool(_SONG_WORDS.search(folded) or name.endswith("?")) - bool(_BAND_WORDS.search(folded))
