"""Jobs, their progress and their outcomes, and what a report on one may say."""

import hashlib
import re
import secrets
import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal, Self

from roadie.base.text import one_line
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.keys import MOST_SEMITONES, TOO_FAR, split_key
from roadie.model.links import youtube_link
from roadie.model.purposes import Kind, Purpose
from roadie.model.recipes import is_song_id
from roadie.model.tracks import Track
from roadie.model.voices import split_voice

MAX_TERM_LENGTH = 300
MAX_RESULTS = 50


RETRYING = "retrying"


BARE: dict[str, object] = {"state": "working"}


class Phase(StrEnum):
    """In the protocol's order."""

    STARTING = auto()
    DOWNLOADING = auto()
    CONVERTING = auto()
    VERIFYING = auto()
    FINALIZING = auto()


@dataclass(frozen=True)
class Job:
    purpose: Purpose
    subject: str = ""
    """The term of a search, or the song's id."""
    position: float = 0
    id: str = field(default_factory=lambda: f"own-{secrets.token_hex(8)}")
    timeout_seconds: float | None = None

    @property
    def work(self) -> str:
        """Jobs with the same name here share one piece of work."""
        if self.purpose.kind is not Kind.SEARCH:
            return f"{self.purpose.kind if self.purpose.is_speculative else self.purpose.pipeline}:{self.subject}"
        term, voice = split_voice(self.subject)
        words, semitones = split_key(term)
        link = youtube_link(words)  # Letter case matters in a link, unlike in words.
        asked = f"{link.kind}\n{link.id}" if link else fold(self.subject)
        # A list's line gets other answers than a guest, and reads a playlist to its end.
        question = f"{self.purpose is purposes.LINE} {semitones} {voice} {asked}"
        return f"search:{hashlib.sha256(question.encode()).hexdigest()[:24]}"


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
    sounds: dict[str, str] | None = None
    """Those that a file has, each with its label in the file."""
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
        # lets.dj hides those that are in the library, so they are the first to be cut.
        kept = set(sorted(self.results, key=lambda it: it.size_bytes > 0)[:MAX_RESULTS])
        return {"state": "done", "results": [track.for_letsdj() for track in self.results if track in kept]}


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
    if abs(split_key(split_voice(term)[0])[1]) > MOST_SEMITONES:
        raise Failure(Cause.BAD_REQUEST, TOO_FAR)
    return term


def fold(term: str) -> str:
    return unicodedata.normalize("NFKC", term).casefold()


# `retrying` sits after `starting` and before the rest: once it is said, only `starting` is ruled out.
_ORDER: list[str | None] = [None, Phase.STARTING, RETRYING, *list(Phase)[1:]]


@dataclass(frozen=True)
class Told:
    """The last thing that lets.dj is known to have heard about a job."""

    restarts: int = 0
    phase: str | None = None
    percent: int | None = None
    forgotten: bool = False
    """Redis lost the job's history, so any phase might be a step backwards."""


@dataclass(frozen=True)
class Report:
    body: dict[str, object]
    told: Told
    """What the room knows once the report has arrived."""


def next_report(told: Told, progress: Progress) -> Report:
    if told.forgotten:
        return Report(BARE, told)
    if progress.restarts != told.restarts:
        return Report({**BARE, "phase": RETRYING}, Told(progress.restarts, RETRYING))
    if progress.phase is None or _ORDER.index(progress.phase) < _ORDER.index(told.phase):
        return Report(BARE, told)
    body = {**BARE, "phase": str(progress.phase)}
    shown = told.percent if progress.phase == told.phase else None
    if progress.percent is not None:
        shown = body["percent"] = min(max(progress.percent, shown or 0), 100)
    return Report(body, Told(progress.restarts, progress.phase, shown))


def lease_of_folder(name: str) -> str | None:
    """None unless this is the name of an attempt's scratch folder."""
    return found[1] if (found := re.fullmatch(r"roadie-([0-9a-f]{16}-\d+)", name)) else None
