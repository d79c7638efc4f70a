"""The table of work: every reason for which Roadie does something, and all that follows from that reason."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum, auto
from typing import Literal


class Kind(StrEnum):
    """What a job asks for, in the protocol's words."""

    FETCH = auto()
    SEARCH = auto()
    PREVIEW = auto()


class Pool(StrEnum):
    """The workers that share one queue."""

    FETCH = auto()
    SEARCH = auto()
    PREVIEW = auto()
    VOICE = auto()


NEEDED_POOLS = (Pool.FETCH, Pool.SEARCH, Pool.PREVIEW)
"""Roadie works without any other."""


class Tier(IntEnum):
    """Lower goes first. Within a tier, work goes by its position and then by its age."""

    SINGER = auto()
    SEARCH = auto()
    PREVIEW = auto()
    OWNER = auto()
    LIST = auto()
    SCAN = auto()
    GUESS = auto()

    @property
    def is_background(self) -> bool:
        """Nobody is watching for it."""
        return self >= Tier.LIST


@dataclass(frozen=True)
class Purpose:
    name: str
    kind: Kind
    pool: Pool
    """Where its work begins. A step that has a pool of its own moves the work there."""
    tier: Tier
    pipeline: Literal["fetch", "search", "preview", "prefetch", "scan", "sounds"]
    by: Literal["party", "owner"] | None = None
    """Whose it is in the history and the metrics. Work that is nobody's is not counted."""
    is_reported: bool = False
    """lets.dj hears of it. Any other outcome waits on the board for whoever asked."""
    is_paced: bool = False
    """It waits out its source's pause and hourly limit."""
    is_speculative: bool = False
    """Such work runs one at a time, and is dropped rather than put back. A real job for the song takes it over."""
    keeps_song: bool = False
    """Someone wants the song, which undoes a waiting removal."""
    needs_storage: bool = True


PURPOSES: dict[str, Purpose] = {}


def _row(purpose: Purpose) -> Purpose:
    return PURPOSES.setdefault(purpose.name, purpose)


_FETCHING, _SEARCHING, _PREVIEWING = (Kind.FETCH, Pool.FETCH), (Kind.SEARCH, Pool.SEARCH), (Kind.PREVIEW, Pool.PREVIEW)

FETCH = _row(Purpose("fetch", *_FETCHING, Tier.SINGER, "fetch", "party", is_reported=True, keeps_song=True))
SEARCH = _row(Purpose("search", *_SEARCHING, Tier.SEARCH, "search", "party", is_reported=True, needs_storage=False))
PREVIEW = _row(Purpose("preview", *_PREVIEWING, Tier.PREVIEW, "preview", "party", is_reported=True))
OWNERS_SEARCH = _row(Purpose("your search", *_SEARCHING, Tier.OWNER, "search", "owner", needs_storage=False))
OWNERS_PREVIEW = _row(Purpose("your preview", *_PREVIEWING, Tier.OWNER, "preview", "owner"))
SOUNDS = _row(Purpose("file's sounds", *_PREVIEWING, Tier.OWNER, "sounds"))
URGENT_REPAIR = _row(Purpose("urgent repair", *_FETCHING, Tier.OWNER, "fetch", "owner"))
LINE = _row(Purpose("list's search", *_SEARCHING, Tier.LIST, "search", "owner", is_paced=True, needs_storage=False))
PRELOAD = _row(Purpose("preload", *_FETCHING, Tier.LIST, "fetch", "owner", is_paced=True, keeps_song=True))
REPAIR = _row(Purpose("repair", *_FETCHING, Tier.LIST, "fetch", "owner", is_paced=True))
SCAN = _row(Purpose("scan", *_FETCHING, Tier.SCAN, "scan"))
PREFETCH = _row(Purpose("prefetch", *_FETCHING, Tier.GUESS, "prefetch", is_paced=True, is_speculative=True))
