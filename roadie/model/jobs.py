"""Jobs, their progress and their outcomes."""

import hashlib
import time
import unicodedata
import uuid
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal, Self

from roadie.base.text import one_line
from roadie.model.failures import Cause, Failure
from roadie.model.keys import MOST_SEMITONES, TOO_FAR, original_of, split_key
from roadie.model.links import youtube_link
from roadie.model.tracks import Track, is_external_id, is_youtube_id

MAX_TERM_LENGTH = 300
MAX_RESULTS = 50

# Lower goes first. A party's fetch ranks by its position.
LAST_PARTY_RANK = 1e298
SEARCH_RANK = 2e298
PREVIEW_RANK = 3e298
OWNER_RANK = 1e299
PRELOAD_RANK = 1e300
IDLE_RANK = 1e301
"""Work that nobody has asked for yet."""
PREFETCH_RANK = 1e302

_PREFETCH_SECONDS = 600


class Kind(StrEnum):
    FETCH = auto()
    SEARCH = auto()
    PREVIEW = auto()


class Phase(StrEnum):
    """In the protocol's order."""

    STARTING = auto()
    DOWNLOADING = auto()
    CONVERTING = auto()
    VERIFYING = auto()
    FINALIZING = auto()


@dataclass(frozen=True)
class Job:
    id: str
    kind: Kind
    subject: str
    """The term of a search, or the song's id."""
    rank: float = 0
    timeout_seconds: float | None = None
    local: bool = False
    """Raised by the owner, so its outcome waits on the board and lets.dj hears nothing."""

    @property
    def work(self) -> str:
        """Jobs with the same name here share one piece of work."""
        if self.kind is not Kind.SEARCH:
            return f"{self.kind}:{self.subject}"
        words, semitones = split_key(self.subject)
        link = youtube_link(words)  # Letter case matters in a link, unlike in words.
        asked = f"{link.kind}\n{link.id}" if link else fold(words)
        # A preload reads a playlist to its end, which no guest should wait for.
        question = f"{self.rank == PRELOAD_RANK} {semitones} {asked}"
        return f"{self.kind}:{hashlib.sha256(question.encode()).hexdigest()[:24]}"

    @classmethod
    def of_owner(cls, kind: Kind, subject: str, timeout_seconds: float) -> Self:
        return cls(f"owner-{uuid.uuid4().hex}", kind, check_subject(kind, subject), OWNER_RANK, timeout_seconds, True)

    @classmethod
    def prefetch(cls, external_id: str) -> Self:
        newest_first = PREFETCH_RANK * (2 - time.time() / 1e10)
        return cls(f"prefetch-{external_id}", Kind.FETCH, external_id, newest_first, _PREFETCH_SECONDS, local=True)


@dataclass(frozen=True)
class Progress:
    restarts: int = 0
    phase: Phase | None = None
    percent: int | None = None


@dataclass(frozen=True)
class Outcome:
    state: Literal["done", "failed"]
    results: tuple[Track, ...] | None = None
    """What a search found."""
    is_unsure: bool = False
    """For a list's line: none of them is surely the song."""
    is_miss: bool = False
    """For a guest's search: none of them is the song or the artist that was asked for."""
    track: Track | None = None
    """What a fetch put in the library."""
    cause: Cause | None = None
    error: str | None = None

    @classmethod
    def failed(cls, failure: Failure) -> Self:
        return cls("failed", cause=failure.cause, error=failure.message)

    def for_letsdj(self) -> dict[str, object]:
        if self.state == "failed":
            return {"state": "failed", "error": self.error}
        if self.results is None:
            return {"state": "done"}
        return {"state": "done", "results": [track.for_letsdj() for track in self.results[:MAX_RESULTS]]}


def check_subject(kind: Kind, subject: object) -> str:
    """The subject in its clean form. Raises Failure if no job of this kind can have it."""
    if kind is not Kind.SEARCH:
        if not isinstance(subject, str) or not is_song_id(subject):
            raise Failure(Cause.BAD_REQUEST, "That is not the id of a YouTube video.")
        return subject
    if not isinstance(subject, str):
        raise Failure(Cause.BAD_REQUEST, "The search has no term.")
    if len(subject) > MAX_TERM_LENGTH:
        raise Failure(Cause.BAD_REQUEST, f"The search is too long: the limit is {MAX_TERM_LENGTH} characters.")
    if not (term := one_line(subject)):
        raise Failure(Cause.BAD_REQUEST, "The search is empty: type a song or an artist.")
    if abs(split_key(term)[1]) > MOST_SEMITONES:
        raise Failure(Cause.BAD_REQUEST, TOO_FAR)
    return term


def is_song_id(text: str) -> bool:
    original_id = original_of(text)[0]
    return is_youtube_id(original_id) or (original_id.startswith("file.") and is_external_id(text))


def fold(term: str) -> str:
    return unicodedata.normalize("NFKC", term).casefold()
