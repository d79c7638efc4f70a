"""Steers a search towards karaoke cuts."""

import re
import unicodedata
from enum import IntEnum

from workers.names.channels import ANY_BRAND
from workers.names.labels import BACKING_TRACK, KARAOKE
from workers.names.spelling import any_word, fold, tidy


class _Rank(IntEnum):
    KARAOKE = 0
    BACKING_TRACK = 1
    """No lead voice, but perhaps no lyrics on screen."""
    OTHER = 2
    NOT_ONE_SONG = 3


_KARAOKE = re.compile(any_word(f"{KARAOKE}|{ANY_BRAND}"))
_BACKING_TRACK = re.compile(any_word(BACKING_TRACK))
_NOT_ONE_SONG = re.compile(
    any_word(r"""
    (?<!chain )reactions?|reacts?|reacting|reaccion|first time hearing|tutorial|how to (?:sing|play|make|remove)
    |(?:guitar|piano|vocal|singing|voice|drum|bass) lessons?|unboxing|review|carpool karaoke|karaoke (?:machine|fails?)
    |compilation|non[ -]?stop|medley|playlist|full album|greatest hits|top \d\d+|\d\d+ (?:\w+ )?(?:songs|hits)
    |\d+ hours? (?:of|loop)|best (?:\w+ ){0,2}songs|lien khuc|tuyen tap|メドレー|메들리""")
)


def karaoke_rank(raw_title: str, channel: str | None) -> int:
    """Lower is better. The classes are coarse, so that a stable sort keeps YouTube's order within each."""
    title = fold(tidy(raw_title))
    if _NOT_ONE_SONG.search(title):
        return _Rank.NOT_ONE_SONG
    if _KARAOKE.search(title) or _KARAOKE.search(fold(tidy(channel or ""))):
        return _Rank.KARAOKE
    return _Rank.BACKING_TRACK if _BACKING_TRACK.search(title) else _Rank.OTHER


def with_karaoke_word(term: str, word: str) -> str:
    """`term` followed by `word`, unless it has that word already in any case or with any accents."""
    wanted = _comparable(word)
    if not wanted or re.search(any_word(re.escape(wanted)), _comparable(term)):
        return term
    return f"{term.strip()} {word.strip()}".strip()


def _comparable(text: str) -> str:
    return fold(unicodedata.normalize("NFKC", " ".join(text.split())))
