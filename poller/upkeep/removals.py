"""Frees shared storage: songs that the owner removes, songs over the ceiling, and what dead workers left behind."""

import shutil

import structlog

from roadie.base.files import MEGABYTE
from roadie.base.waiting import Due
from roadie.letsdj.client import LetsDjError
from roadie.letsdj.sync import Busy, obstacle_of
from roadie.library.caches import Stored, choose_evictions
from roadie.library.songs import OBSTACLE, Obstacle, UnreadableTrack
from roadie.model.jobs import lease_of_folder
from roadie.monitoring.troubles import TROUBLES, explain
from roadie.services import Services
from roadie.settings.groups import PollerSettings

log = structlog.get_logger()

# Each try reads the whole library, and holds up every fetch meanwhile.
_AFTER_FAILURE_SECONDS = 20
_AFTER_FAILED_EVICTION_SECONDS = 300


class Removing:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tried: list[str] = []
        self._due = Due()

    def step(self) -> None:
        services, removals = self._services, self._services.removals
        if not (pending := removals.pending()):
            if self._tried:
                OBSTACLE.write(services.redis, None)
            self._tried = []
            return
        if pending == self._tried and not self._due:
            return
        self._tried, self._due = pending, Due()
        try:
            removed = services.catalogue.remove_pending(wait_seconds=services.timings.poll_seconds)
        except TROUBLES as error:
            if not isinstance(error, Busy):
                self._due.put_off(_AFTER_FAILURE_SECONDS)
                log.warning("songs can't be removed yet", reason=str(error))
            OBSTACLE.write(services.redis, obstacle_of(error) or Obstacle(str(explain(error))))
        else:
            OBSTACLE.write(services.redis, None)
            log.info("removed songs as the owner asked", songs=" ".join(removed))


class Cleanup:
    def __init__(self, services: Services, settings: PollerSettings) -> None:
        self._services = services
        self._settings = settings
        self._due = Due()

    def step(self) -> None:
        self._services.storage.require_mounted()
        self._clear_scratch()
        self._services.make_room(0)
        if self._settings.library_max_mb and self._due:
            self._enforce_ceiling(self._settings.library_max_mb * MEGABYTE)

    def _clear_scratch(self) -> None:
        """This also fences a worker that lost its lease: with its folder gone, it has nothing to publish."""
        # Listed before the leases are read, since a lease always exists before its folder does.
        if folders := [it for it in self._services.storage.scratch.iterdir() if lease_of_folder(it.name)]:
            leases = {work.lease for work in self._services.board.overview().works}
            for folder in folders:
                if lease_of_folder(folder.name) not in leases:
                    shutil.rmtree(folder, ignore_errors=True)

    def _enforce_ceiling(self, ceiling: int) -> None:
        services = self._services
        if services.index.totals().size_bytes <= ceiling or self._may_be_in_use():
            return
        played, lost = services.last_used.times(), services.index.lost()
        songs = [
            Stored(track.external_id, track.size_bytes, max(track.added_at, played.get(track.external_id, 0)))
            for track in services.index.tracks()
            if track.external_id not in lost
        ]
        try:
            if evicted := choose_evictions(songs, ceiling):
                services.catalogue.remove(evicted, unless=self._may_be_in_use)
                log.info("removed the least recently played songs", songs=" ".join(evicted))
        except (Busy, LetsDjError, UnreadableTrack) as error:
            log.warning("the library is over its ceiling, but nothing was removed", reason=str(error))
            self._due.put_off(_AFTER_FAILED_EVICTION_SECONDS)

    def _may_be_in_use(self) -> bool:
        """We can't see which library songs a room has queued, so any sign of a party counts for hours."""
        return self._services.seconds_since_party() < self._settings.library_idle_seconds
