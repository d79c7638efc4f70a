"""The steps that a preload takes, and which of a batch's lines take one next. Nothing here reads or writes."""

from collections import deque
from dataclasses import replace

from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome
from roadie.model.keys import split_key, with_key
from roadie.model.links import Link
from roadie.preloads.records import Batch, Preload, PreloadState

# For each batch and each step: enough to keep the connection busy, and few enough that a short batch isn't held up
# by a long one. A resting line keeps its place, so that one holds up no other but an outage halts the list.
_PLACES = 4
# Searching much faster than songs download would only invite a bot check.
_MOST_FOUND_AHEAD = 20
# With the default pause, they outlast an hour's outage.
MOST_RETRIES = 12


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
        words = with_key(Link("playlist", preload.playlist_id).url, split_key(preload.text)[1])
    return Job(purposes.LINE, words, id=batch.job_id(preload))
