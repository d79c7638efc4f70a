"""Removes the songs that the owner asked to, at the first safe moment."""

import time

import structlog

from roadie.letsdj.sync import Busy, obstacle_of
from roadie.library.removals import Obstacle
from roadie.monitoring.troubles import TROUBLES, explain
from roadie.services import Services

log = structlog.get_logger()

# In units of ROADIE_RETRY_SECONDS. Each try reads the whole library, and holds up every fetch meanwhile.
_AFTER_FAILURE = 20


class Removing:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tried: list[str] = []
        self._not_before = 0.0

    def step(self) -> None:
        services, removals = self._services, self._services.removals
        if not (pending := removals.pending()):
            if self._tried:
                removals.note_obstacle(None)
            self._tried = []
            return
        if pending == self._tried and time.monotonic() < self._not_before:
            return
        self._tried, self._not_before = pending, 0
        try:
            removed = services.catalogue.remove_pending(wait_seconds=services.timings.poll_seconds)
        except TROUBLES as error:
            if not isinstance(error, Busy):
                self._not_before = time.monotonic() + _AFTER_FAILURE * services.timings.retry_seconds
                log.warning("songs can't be removed yet", reason=str(error))
            removals.note_obstacle(obstacle_of(error) or Obstacle(str(explain(error))))
        else:
            removals.note_obstacle(None)
            log.info("removed songs as the owner asked", songs=" ".join(removed))
