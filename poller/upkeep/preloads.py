"""Feeds preloads to the board a few at a time, and writes their outcomes back to storage."""

import time
from dataclasses import replace
from pathlib import Path

import structlog

from poller.lead import Lead
from roadie.preloads.batches import Batch
from roadie.preloads.steps import after_outcome, cancelled, job_for, next_up
from roadie.services import Services

log = structlog.get_logger()


class Preloading:
    def __init__(self, services: Services, lead: Lead) -> None:
        self._lead = lead
        self._services = services
        self._damaged: set[str] = set()

    def step(self) -> None:
        preloads = self._services.preloads
        if self._lead.is_held():
            with self._lead.fence() as drafts:
                for batch in preloads.each(preloads.open_ids(), on_damage=self._log_once):
                    self._advance(batch, drafts)

    def _log_once(self, damage: str) -> None:
        if damage not in self._damaged:
            log.error("skipping preloads", reason=damage)
        self._damaged.add(damage)

    def _advance(self, batch: Batch, drafts: Path) -> None:
        board, preloads = self._services.board, self._services.preloads
        # Wider than what is submitted, since finding a video can push a running fetch down the list.
        job_ids = [batch.job_id(preload) for preload in batch.preloads if preload.is_open]
        outcomes = {job_id: status.outcome for job_id, status in board.follow(job_ids).items()}
        now, pause_seconds = time.time(), self._services.timings.pause_seconds
        after = [
            new
            for old in batch.preloads
            for new in after_outcome(old, outcomes.get(batch.job_id(old)), now, pause_seconds)
        ]
        if preloads.is_cancelled(batch.id):
            board.cancel(outcomes)
            after = list(map(cancelled, after))
        advanced = replace(batch, preloads=tuple(after))
        if advanced != batch or not batch.is_open:
            preloads.save(advanced, drafts)
        if not drafts.exists():
            return
        if advanced.is_open:
            self._services.submit([job_for(advanced, preload) for preload in next_up(advanced)])
        else:
            log.info("preloads finished", batch=batch.id, origin=batch.origin)
            preloads.forget_old()
