"""Has songs made again: those that are lost, those that are outdated, and those that only lets.dj remembers."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import structlog

from roadie.base.connection import redis_time
from roadie.base.waiting import Due
from roadie.library.index import ADOPTED_PER_HOUR
from roadie.library.songs import UnreadableTrack
from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.own_files import Sound
from roadie.model.purposes import Purpose
from roadie.model.recipes import is_song_id
from roadie.model.tracks import Recipe, Track
from roadie.services import Services
from roadie.settings.groups import PollerSettings

log = structlog.get_logger()

_CHECKED_EACH_STEP = 200
_BETWEEN_ROUNDS_SECONDS = 60
_REPAIRS_AT_ONCE = 2
_SOUNDS = set(Sound)


class Repairs:
    def __init__(self, services: Services, settings: PollerSettings) -> None:
        self._services = services
        self._guests_may_ask = settings.guest_requests
        self._round: Iterator[Track] | None = None
        self._next_round = Due()
        self._resting_until = 0.0
        self._jobs: dict[str, Job] = {}
        self._failed_at: dict[str, float] = {}
        self._recipes: dict[str, Recipe] = {}

    def step(self) -> None:
        index, now = self._services.index, time.monotonic()
        self._services.storage.require_mounted()
        requested = index.take_requests()
        listed = index.get(requested)
        adopted = self._adopt([it for it in requested if it not in listed])
        ended = index.get(self._follow_jobs(now))
        whole = self._whole_among([*listed.values(), *ended.values(), *self._next_in_round()])
        chosen_anew = self._note_outdated(whole)

        lost = index.lost()
        errors = lost | index.outdated()
        wanted = {*errors, *(index.unknown() if adopted or self._jobs or self._failed_at else ())}
        wanted -= set(self._services.removals.pending() if wanted else ())
        self._failed_at = {it: at for it, at in self._failed_at.items() if it in wanted}
        self._cancel([external_id for external_id in self._jobs if external_id not in wanted])
        # Someone is trying to sing it, or has just chosen its sound.
        for external_id in wanted & {*(lost.keys() & listed), *adopted, *chosen_anew}:
            if now - self._failed_at.get(external_id, -math.inf) > self._services.timings.pause_seconds:
                self._fetch(external_id, purposes.URGENT_REPAIR)
        if now >= self._resting_until and (room := _REPAIRS_AT_ONCE - len(self._jobs)) > 0:
            untried = (wanted & errors.keys()) - {*self._jobs, *self._failed_at}
            in_turn = sorted(untried, key=lambda it: (bool(errors[it]), it not in lost, it))
            for external_id in islice((it for it in in_turn if it in lost or not self._may_be_playing(it)), room):
                self._fetch(external_id, purposes.REPAIR)

    def _adopt(self, unlisted: list[str]) -> list[str]:
        """Which to fetch, of the songs that lets.dj lists and Roadie has forgotten, as after an old backup."""
        index, was_removed = self._services.index, self._services.removals.was_asked
        unknown = [it for it in unlisted if is_song_id(it) and not self._size(it) and not was_removed(it)]
        index.note_unknown(unknown)
        allowed = unknown if self._guests_may_ask else []
        return [it for it in allowed if index.adopted.spend(it, most=ADOPTED_PER_HOUR, once=True)]

    def _next_in_round(self) -> list[Track]:
        if not self._round and self._next_round:
            self._round = self._services.index.scan()
        tracks = list(islice(self._round or (), _CHECKED_EACH_STEP))
        if self._round and not tracks:
            self._round, self._next_round = None, Due(_BETWEEN_ROUNDS_SECONDS)
        return tracks

    def _whole_among(self, tracks: list[Track]) -> list[Track]:
        """The rest are noted as lost."""
        index = self._services.index
        whole = {track.external_id: track for track in tracks if self._size(track.external_id) == track.size_bytes}
        if restored := whole and whole.keys() & index.lost().keys():
            self._services.catalogue.owe(restored)
        if suspects := [track.external_id for track in tracks if track.external_id not in whole]:
            # The mount may have gone meanwhile, or the songs been removed or replaced.
            self._services.storage.require_mounted()
            for external_id, track in index.get(suspects).items():
                if self._size(external_id) != track.size_bytes:
                    index.note_lost(external_id)
        return list(whole.values())

    def _note_outdated(self, tracks: list[Track]) -> list[str]:
        """Returns those for which the owner has chosen another sound since the last look."""
        if not tracks:
            return []
        index, recipes = self._services.index, self._services.recipes
        recipes.complete(tracks)
        outdated, noted, chosen_anew = recipes.outdated(tracks), index.outdated(), []
        index.note_current([it.external_id for it in tracks if it.external_id in noted.keys() - outdated.keys()])
        self._recipes = {external_id: it for external_id, it in self._recipes.items() if external_id in noted}
        for track in tracks:
            if (todays := outdated.get(track.external_id)) and todays != self._recipes.get(track.external_id):
                self._recipes[track.external_id] = todays
                self._failed_at.pop(track.external_id, None)
                index.note_outdated(track.external_id)
                if track.recipe and _SOUNDS & (set(track.recipe.steps) ^ set(todays.steps)):
                    chosen_anew.append(track.external_id)
        return chosen_anew

    def _may_be_playing(self, external_id: str) -> bool:
        """A player would stumble if its song were swapped."""
        services = self._services
        seconds = sum(it.duration_seconds or 0 for it in services.index.get([external_id]).values())
        return redis_time(services.redis) - services.last_used.of(external_id) < seconds

    def _size(self, external_id: str) -> int | None:
        with suppress(UnreadableTrack):
            return self._services.library.size(external_id)
        return None

    def _fetch(self, external_id: str, purpose: Purpose) -> None:
        before = self._jobs.get(external_id)
        if before and before.purpose.tier <= purpose.tier:
            return
        if external_id in self._recipes:
            log.info("a song's file or its chosen sound has changed; making it again", song=external_id)
        else:
            log.warning("a song's video is missing or has the wrong size; fetching it again", song=external_id)
        self._services.submit([job := Job(purpose, external_id)])
        self._cancel([external_id] if before else [])
        self._jobs[external_id] = job

    def _follow_jobs(self, now: float) -> list[str]:
        """Returns the songs whose jobs have ended."""
        services = self._services
        statuses = services.board.follow(job.id for job in self._jobs.values()) if self._jobs else {}
        ended = [it for it, job in self._jobs.items() if job.id not in statuses or statuses[job.id].outcome]
        for external_id in ended:
            status = statuses.get(self._jobs.pop(external_id).id)
            if status and (outcome := status.outcome) and outcome.error:
                log.error("a song can't be made again", song=external_id, reason=outcome.error)
                note = services.index.note_outdated if external_id in self._recipes else services.index.note_lost
                note(external_id, outcome.error)
                if outcome.cause and not outcome.cause.is_the_songs:
                    self._resting_until = now + services.timings.pause_seconds
                else:
                    self._failed_at[external_id] = now
        return ended

    def _cancel(self, external_ids: list[str]) -> None:
        if external_ids:
            self._services.board.cancel([self._jobs.pop(external_id).id for external_id in external_ids])
