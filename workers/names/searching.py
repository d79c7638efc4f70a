"""Steers a search towards karaoke cuts."""

import re
import unicodedata
from enum import IntEnum

from workers.names.channels import ANY_BRAND
from workers.names.labels import BACKING_TRACK, KARAOKE
from workers.names.order import owns
from workers.names.spelling import any_word, fold, tidy


class Rank(IntEnum):
    KARAOKE = 0
    BACKING_TRACK = 1
    """No lead voice, but perhaps no lyrics on screen."""
    OTHER = 2
    NOT_ONE_SONG = 3


_KARAOKE = re.compile(any_word(f"{KARAOKE}|{ANY_BRAND}"))
_BACKING_TRACK = re.compile(any_word(BACKING_TRACK))
_ORIGINAL = re.compile(
    any_word(
        r"off?icial|officiel|ufficiale|music video|m/?v|audio|lyrics?|letra|remastered|visuali[sz]er|topic$|\w*vevo"
    )
)
_NOT_ONE_SONG = re.compile(
    any_word(r"""
    (?<!chain )reactions?|reacts?|reacting|reaccion|first time hearing|tutorial|how to (?:sing|play|make|remove)
    |(?:guitar|piano|vocal|singing|voice|drum|bass) lessons?|unboxing|review|carpool karaoke|karaoke (?:machine|fails?)
    |compilation|non[ -]?stop|medley|playlist|full album|greatest hits|top \d\d+|\d\d+ (?:\w+ )?(?:songs|hits)
    |mash[ -]?up|parody|(?:party|mega) ?mix|(?:&|and) (?:many )?more|(?:\d+|one) hours?
    |best (?:\w+ ){0,2}songs|lien khuc|tuyen tap|メドレー|메들리""")
)


def karaoke_rank(raw_title: str, channel: str | None) -> Rank:
    """Lower is better. The classes are coarse, so that a stable sort keeps YouTube's order within each."""
    title = fold(tidy(raw_title))
    if _NOT_ONE_SONG.search(title):
        return Rank.NOT_ONE_SONG
    if _KARAOKE.search(title) or _KARAOKE.search(fold(tidy(channel or ""))):
        return Rank.KARAOKE
    return Rank.BACKING_TRACK if _BACKING_TRACK.search(title) else Rank.OTHER


def is_original(raw_title: str, channel: str | None, artist: str | None) -> bool:
    """Whether there is a sign that this is the record itself, singer and all."""
    is_marked = _ORIGINAL.search(fold(tidy(f"{raw_title} | {channel or ''}")))
    is_artists_own = artist and channel and owns(artist, channel)
    return karaoke_rank(raw_title, channel) is Rank.OTHER and bool(is_marked or is_artists_own)


def with_karaoke_word(term: str, word: str) -> str:
    """`term` followed by `word`, unless it has that word already in any case or with any accents."""
    wanted = _comparable(word)
    if not wanted or re.search(any_word(re.escape(wanted)), _comparable(term)):
        return term
    return f"{term.strip()} {word.strip()}".strip()


def _comparable(text: str) -> str:
    return fold(unicodedata.normalize("NFKC", " ".join(text.split())))
