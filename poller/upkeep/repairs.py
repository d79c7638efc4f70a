"""Has songs fetched again that lets.dj lists, but whose video is missing or has the wrong size."""

import math
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import structlog

from roadie.library.songs import UnreadableTrack
from roadie.model.jobs import OWNER_RANK, PRELOAD_RANK, Job, Kind, is_song_id
from roadie.model.keys import original_of
from roadie.model.tracks import Track
from roadie.services import Services
from roadie.settings.groups import PollerSettings

log = structlog.get_logger()

_CHECKED_EACH_STEP = 200
_BETWEEN_ROUNDS = 60  # In units of ROADIE_RETRY_SECONDS.
_REPAIRS_AT_ONCE = 2


class Repairs:
    def __init__(self, services: Services, settings: PollerSettings) -> None:
        self._services = services
        self._guests_may_ask = settings.guest_requests
        self._round: Iterator[Track] = iter(())
        self._next_round_at = 0.0
        self._resting_until = 0.0
        self._jobs: dict[str, Job] = {}
        self._failed_at: dict[str, float] = {}

    def step(self) -> None:
        index, now = self._services.index, time.monotonic()
        self._services.storage.require_mounted()
        requested = index.take_requests()
        listed = index.get(requested)
        adopted = self._adopt([it for it in requested if it not in listed])
        self._check([*listed.values(), *self._next_in_round(now)])
        self._follow_jobs(now)

        lost = index.lost()
        wanted = {*lost, *(index.unknown() if adopted or self._jobs or self._failed_at else ())}
        # A fetch would keep a song that the owner wants gone.
        for external_id in self._services.removals.pending() if wanted else ():
            lost.pop(external_id, None)
            wanted.discard(external_id)
        self._failed_at = {it: at for it, at in self._failed_at.items() if it in wanted}
        self._cancel([external_id for external_id in self._jobs if external_id not in wanted])
        for external_id in wanted & {*listed, *adopted}:
            # Someone is trying to sing it.
            if now - self._failed_at.get(external_id, -math.inf) > self._services.timings.pause_seconds:
                self._fetch(external_id, OWNER_RANK)
        busy = {*self._jobs, *self._failed_at}
        untried = (it for it in sorted(lost, key=lambda it: bool(lost[it])) if it not in busy)
        if now >= self._resting_until:
            for external_id in list(islice(untried, max(_REPAIRS_AT_ONCE - len(self._jobs), 0))):
                self._fetch(external_id, PRELOAD_RANK)

    def _adopt(self, unlisted: list[str]) -> set[str]:
        """Which to fetch, of the songs that lets.dj lists and Roadie has forgotten, as after an old backup."""
        index, was_removed = self._services.index, self._services.removals.was_asked
        unknown = [it for it in unlisted if is_song_id(it) and not self._size(it) and not was_removed(it)]
        index.note_unknown(unknown)
        # A key would bring its original back.
        allowed = [it for it in unknown if not was_removed(original_of(it)[0])] if self._guests_may_ask else []
        return index.adopt(allowed) if allowed else set()

    def _next_in_round(self, now: float) -> list[Track]:
        if now >= self._next_round_at:
            self._round, self._next_round_at = self._services.index.scan(), math.inf
        tracks = list(islice(self._round, _CHECKED_EACH_STEP))
        if not tracks and self._next_round_at == math.inf:
            self._next_round_at = now + _BETWEEN_ROUNDS * self._services.timings.retry_seconds
        return tracks

    def _check(self, tracks: list[Track]) -> None:
        whole = {track.external_id for track in tracks if self._size(track.external_id) == track.size_bytes}
        if restored := whole and whole & self._services.index.lost().keys():
            self._services.catalogue.owe(restored)
        if suspects := [track.external_id for track in tracks if track.external_id not in whole]:
            # The mount may have gone meanwhile, or the songs been removed or replaced.
            self._services.storage.require_mounted()
            for external_id, track in self._services.index.get(suspects).items():
                if self._size(external_id) != track.size_bytes:
                    self._services.index.note_lost(external_id)

    def _size(self, external_id: str) -> int | None:
        with suppress(UnreadableTrack):
            return self._services.library.size(external_id)
        return None

    def _fetch(self, external_id: str, rank: float) -> None:
        before = self._jobs.get(external_id)
        if before and before.rank <= rank:
            return
        log.warning("a song's video is missing or has the wrong size; fetching it again", song=external_id)
        job = Job(f"repair-{secrets.token_hex(8)}", Kind.FETCH, external_id, rank, local=True)
        self._services.submit([job])
        self._cancel([external_id] if before else [])
        self._jobs[external_id] = job

    def _follow_jobs(self, now: float) -> None:
        statuses = self._services.board.follow(job.id for job in self._jobs.values()) if self._jobs else {}
        for external_id, job in list(self._jobs.items()):
            if (status := statuses.get(job.id)) and not status.outcome:
                continue
            del self._jobs[external_id]
            if status and (outcome := status.outcome) and outcome.error:
                log.error("a lost song can't be fetched again", song=external_id, reason=outcome.error)
                self._services.index.note_lost(external_id, outcome.error)
                if outcome.cause and not outcome.cause.is_the_songs:
                    self._resting_until = now + self._services.timings.pause_seconds
                else:
                    self._failed_at[external_id] = now

    def _cancel(self, external_ids: list[str]) -> None:
        if external_ids:
            self._services.board.cancel([self._jobs.pop(external_id).id for external_id in external_ids])
