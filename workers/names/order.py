"""Decides which of two parts is the song and which is the artist."""

import re

from workers.names.labels import has_label
from workers.names.parts import Part
from workers.names.spelling import any_word, fold, squash

# Shapes of a whole folded title that put the song first.
_SONG_FIRST_SHAPE = re.compile(r"^karaoke (?!version)\w|\| (?:karaoke version|version karaoke)")
# Vietnamese, Thai, Japanese, Korean, Indonesian and Filipino karaoke usually has the song first.
_SONG_FIRST_LANGUAGE = re.compile(
    r"[ăđơưĩũ\u1ea0-\u1ef9\u0e00-\u0e7f\u3040-\u30ff]|노래방|(?-i:PH)$"
    r"|\b(?:lirik|nada (?:pria|wanita)|videoke|minus one|opm|pinoy)\b",
    re.IGNORECASE,
)
# Words that are common in song titles and rare in artists' names.
_SONG_WORDS = re.compile(
    any_word(r"""
    i|you|your|me|my|we|us|it|is|are|be|to|in|on|for|this|that|what|when|how|all|not|love|heart|never|without|song
    |[a-z]+['’](?:t|m|re|ll|ve)|(?:it|that|what|let|she|he)['’]s
    |que|te|tu|mi|yo|se|un|una|amor|sin|por|para|ti|voce|nao|eu|meu|minha|uma|je|moi|toi|ich
    |ako|ko|ka|mo|ang|ng|sa|na|ikaw|kita|aku|kau|cinta|hati|yang|yeu|khong""")
)
_ARTIST_WORDS = re.compile(
    r"^(?:the \w+s|los \w+|grupo .*|banda .*)$|\b(?:band|brothers|sisters|orchestra)$| [&x] |^dj "
)
_FEATURING = re.compile(r" (?:ft|feat|featuring)\b")


def song_comes_first(first: Part, second: Part, title: str, channel: str) -> bool | None:
    """Weighs the signs for each order. None when they cancel out."""
    if squash(channel) in (squash(first.text), squash(second.text)):
        return squash(channel) == squash(second.text)
    weight = _custom(first, second, title, channel) + _songness(first.text) - _songness(second.text)
    return weight > 0 if weight else None


def sounds_like_a_song(words: str) -> bool:
    return bool(_SONG_WORDS.search(fold(words))) or words.endswith("?")


def _custom(first: Part, second: Part, title: str, channel: str) -> int:
    """What titles of this shape usually do: above zero for the song first, below for the artist first."""
    # Labels follow the song: "Hello (Karaoke) - Adele".
    if has_label(second.gap):
        return 3
    if _FEATURING.search(fold(first.text)):
        return -3
    if _SONG_FIRST_SHAPE.search(fold(title)) or second.gap.strip() == "/":
        return 2
    if _SONG_FIRST_LANGUAGE.search(f"{title} {channel}"):
        return 1
    # Short capitals are as often a band: ABBA, AC/DC, BTS.
    if first.text.isupper() and not second.text.isupper() and len(first.text) > 5:
        return 1
    return -1


def _songness(words: str) -> int:
    if words[0] in '"《「『':
        return 6
    return 2 * (sounds_like_a_song(words) - bool(_ARTIST_WORDS.search(fold(words))))
