"""A batch is one list as it is stored, and a preload is one of its lines. Nothing here reads or writes."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Self

from roadie.base.text import song_name
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome
from roadie.model.keys import MOST_SEMITONES, TOO_FAR, key_id, split_key
from roadie.model.links import Link
from roadie.model.own_files import FILE_PREFIX
from roadie.model.purposes import Pool
from roadie.model.recipes import source_of
from roadie.model.tracks import Track
from roadie.model.voices import split_voice, split_wishes
from roadie.preloads.lists import Wish

# For each batch and each step: enough to keep the connection busy, and few enough that a short batch isn't held up
# by a long one. A resting line keeps its place, so that one holds up no other but an outage halts the list.
_PLACES = 4
# Searching much faster than songs download would only invite a bot check.
_MOST_FOUND_AHEAD = 20
# With the default pause, they outlast an hour's outage.
MOST_RETRIES = 12


class PreloadState(StrEnum):
    SEARCHING = auto()  # Words or a playlist, still to be turned into videos.
    FETCHING = auto()  # The video is known, and waits for a slot or is downloading.
    READY = auto()  # In the library, and synced.
    UNSURE = auto()  # Waits for the owner to choose.
    FAILED = auto()
    CANCELLED = auto()
    DISMISSED = auto()  # The owner doesn't want it.
    REMOVED = auto()  # Only shown, for a song that was ready and has left the library.


@dataclass(frozen=True)
class Preload:
    key: str
    """Unique within its batch."""
    line: int
    text: str
    """As the owner gave it."""
    state: PreloadState
    playlist_id: str | None = None
    external_id: str | None = None
    title: str | None = None
    artist: str | None = None
    cause: Cause | None = None
    error: str | None = None
    """Why it failed, or why it rests."""
    retries: int = 0
    """Of its present step."""
    rests_until: float | None = None
    """When it may be tried again, after trouble that was not the song's fault."""
    choices: tuple[Track, ...] = ()
    """The sure cuts to fall back on, or those that the owner may choose from."""
    round: int = 0
    """Rises whenever it starts over, with another video or other words."""

    @classmethod
    def of(cls, key: str, wish: Wish) -> Self:
        text, voice = split_voice(wish.text)
        semitones = split_key(text)[1]
        if problem := wish.problem or (TOO_FAR if abs(semitones) > MOST_SEMITONES else None):
            return cls(key, wish.line, wish.text, PreloadState.FAILED, cause=Cause.BAD_REQUEST, error=problem)
        if wish.link and wish.link.kind == "video" and not voice:  # Which step it takes depends on the video.
            song_id = key_id(wish.link.id, semitones)
            return cls(key, wish.line, wish.text, PreloadState.FETCHING, external_id=song_id)
        playlist_id = wish.link.id if wish.link and wish.link.kind == "playlist" else None
        return cls(key, wish.line, wish.text, PreloadState.SEARCHING, playlist_id=playlist_id)

    @property
    def is_open(self) -> bool:
        return self.state in (PreloadState.SEARCHING, PreloadState.FETCHING)

    @property
    def needs_owner(self) -> bool:
        return self.state in (PreloadState.UNSURE, PreloadState.FAILED)

    @property
    def is_resting(self) -> bool:
        return self.rests_until is not None

    @property
    def name(self) -> str:
        """The song's, once it is known."""
        return song_name(self.artist, self.title) or self.text

    def named(self, track: Track) -> Self:
        return replace(self, external_id=track.external_id, title=track.title, artist=track.artist)

    def taking(self, track: Track, spares: tuple[Track, ...] = ()) -> "Preload":
        fresh = Preload(self.key, self.line, self.text, PreloadState.FETCHING, self.playlist_id, choices=spares)
        return replace(fresh.named(track), round=self.round + 1)

    def rewritten(self, wish: Wish) -> "Preload":
        return replace(Preload.of(self.key, wish), line=self.line, round=self.round + 1)

    def dismissed(self) -> "Preload":
        return Preload(self.key, self.line, self.text, PreloadState.DISMISSED, round=self.round + 1)

    def cancelled(self) -> Self:
        stopped = replace(self, state=PreloadState.CANCELLED, rests_until=None, cause=None, error=None, choices=())
        return stopped if self.is_open else self


@dataclass(frozen=True)
class Batch:
    id: str
    origin: str
    """Who asked, in a few words for the owner."""
    created_at: float
    preloads: tuple[Preload, ...]
    note: str = ""
    """How the list was read."""

    @property
    def is_open(self) -> bool:
        return self.left > 0

    @property
    def left(self) -> int:
        return sum(preload.is_open for preload in self.preloads)

    @property
    def files_left(self) -> int:
        """The open lines that ask nothing of YouTube."""
        return sum(it.is_open and source_of(it.external_id or "").startswith(FILE_PREFIX) for it in self.preloads)

    @property
    def setback(self) -> str | None:
        """Why a preload rests, if one does."""
        return next((preload.error for preload in self.preloads if preload.is_resting), None)

    @property
    def needs(self) -> list[Pool]:
        """The workers that its open lines wait for."""
        return [Pool.FETCH, Pool.SEARCH] if self.count(PreloadState.SEARCHING) else [Pool.FETCH]

    @property
    def tally(self) -> str:
        counts = {state.value: self.count(state) for state in list(PreloadState)[2:]} | {"to go": self.left}
        return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)

    def count(self, state: str) -> int:
        return sum(preload.state == state for preload in self.preloads)

    def resumed_lines(self) -> list[Preload]:
        """Each stopped line, from the step at which it was."""
        stopped = (it for it in self.preloads if it.state is PreloadState.CANCELLED)
        steps = {True: PreloadState.FETCHING, False: PreloadState.SEARCHING}
        return [replace(it, state=steps[bool(it.external_id)], retries=0, round=it.round + 1) for it in stopped]

    def with_lines(self, preloads: Iterable[Preload]) -> Self:
        """Each takes the place of the line with its key, unless that has started over since."""
        new = {preload.key: preload for preload in preloads}
        lines = (it if (it := new.get(old.key, old)).round >= old.round else old for old in self.preloads)
        return replace(self, preloads=tuple(lines))

    def job_id(self, preload: Preload) -> str:
        """The job that does the preload's next step, for following it on the board."""
        # A finished job's answer keeps its id taken, so each try has its own.
        return f"preload-{self.id}-{preload.key}-{preload.state}-{preload.round}-{preload.retries}"


def batch_of(job_id: str) -> str | None:
    """The id of the batch that made this job, if one did."""
    return job_id.removeprefix("preload-").rsplit("-", 4)[0] if job_id.startswith("preload-") else None


class Run:
    """A batch's open lines, in turn. Only building it costs more than the lines in flight."""

    def __init__(self, batch: Batch) -> None:
        self._placed: dict[str, Preload] = {}
        self._queues = {state: deque[Preload]() for state in (PreloadState.FETCHING, PreloadState.SEARCHING)}
        self._found_ahead: set[str] = set()
        self.moved: dict[str, Preload] = {}
        # What the owner has just settled goes first, and what has been tried most often last.
        for preload in sorted(batch.preloads, key=lambda it: (not it.is_resting, it.retries, -it.round)):
            self._queue(preload)

    @property
    def is_open(self) -> bool:
        return bool(self._placed) or any(self._queues.values())

    def in_flight(self) -> list[Preload]:
        """Those that need a job, after any free places are filled."""
        for state, queue in self._queues.items():
            while queue and self._has_place_for(state):
                self._placed[queue[0].key] = queue[0]
                queue.popleft()
        return [preload for preload in self._placed.values() if not preload.is_resting]

    def wake(self, now: float) -> None:
        for preload in [it for it in self._placed.values() if it.rests_until is not None and it.rests_until <= now]:
            self.put(replace(preload, rests_until=None, cause=None, error=None))

    def put(self, preload: Preload) -> None:
        """Move a line that has a place. It keeps that only to rest."""
        self.moved[preload.key] = self._placed[preload.key] = preload
        if not preload.is_resting:
            del self._placed[preload.key]
            self._found_ahead.discard(preload.key)
            self._queue(preload)

    def _queue(self, preload: Preload) -> None:
        if preload.is_open:
            self._queues[preload.state].append(preload)
            if preload.title:
                self._found_ahead.add(preload.key)

    def _has_place_for(self, state: PreloadState) -> bool:
        others = [it for it in self._placed.values() if it.state is state]
        if state is PreloadState.FETCHING or len(others) >= _PLACES:
            return len(others) < _PLACES
        return all(it.is_resting for it in others) and len(self._found_ahead) < _MOST_FOUND_AHEAD


def after_outcome(preload: Preload, outcome: Outcome, now: float, pause_seconds: float) -> list[Preload]:
    """What a preload becomes: itself a step further, itself at rest, or a playlist's videos."""
    if outcome.track:
        return [replace(preload.named(outcome.track), state=PreloadState.READY, retries=0, choices=())]
    if outcome.state == "done" and not outcome.results:
        outcome = Outcome.failed(Failure(Cause.NO_MATCH, "This playlist is empty." if preload.playlist_id else ""))
    if not outcome.results:
        failed = replace(preload, cause=outcome.cause, error=outcome.error)
        if outcome.cause and not outcome.cause.is_the_songs and preload.retries < MOST_RETRIES:
            return [replace(failed, retries=preload.retries + 1, rests_until=now + pause_seconds)]
        if preload.choices:
            return [preload.taking(preload.choices[0], preload.choices[1:])]
        return [replace(failed, state=PreloadState.FAILED)]
    if outcome.is_unsure:
        return [replace(preload, state=PreloadState.UNSURE, choices=outcome.results)]
    if not preload.playlist_id:
        return [preload.taking(outcome.results[0], outcome.results[1:])]
    return [replace(preload.taking(it), key=f"{preload.key}.{place}") for place, it in enumerate(outcome.results)]


def job_for(batch: Batch, preload: Preload) -> Job:
    if preload.external_id:
        return Job(purposes.PRELOAD, preload.external_id, id=batch.job_id(preload))
    words = preload.text
    if preload.playlist_id:
        words = Link("playlist", preload.playlist_id).url + split_wishes(preload.text)[1]
    return Job(purposes.LINE, words, id=batch.job_id(preload))
