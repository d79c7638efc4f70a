"""Feeds preloads to the board a few at a time, and writes their outcomes back to storage."""

from dataclasses import replace
from pathlib import Path

import structlog

from poller.lead import Lead
from roadie.base.connection import redis_time
from roadie.preloads.batches import UnreadableBatch, drop_jobs
from roadie.preloads.records import Batch, Preload, Run, after_outcome, job_for
from roadie.services import Services

log = structlog.get_logger()

# The whole batch is written again once so many of its lines have moved.
_MOST_MOVED = 100


class Preloading:
    def __init__(self, services: Services, lead: Lead) -> None:
        self._lead = lead
        self._services = services
        self._runs: dict[str, tuple[Batch, Run]] = {}
        self._term: Path | None = None
        self._damage: set[str] = set()

    def step(self) -> None:
        if not self._lead.is_held():
            return
        with self._lead.fence() as drafts:
            # What is not put back is read afresh: after a failed write, or after another poller's term.
            before, self._runs = self._runs if drafts == self._term else {}, {}
            self._term = drafts
            for batch_id in self._services.preloads.open_ids():
                try:
                    if current := self._advance(batch_id, before.get(batch_id), drafts):
                        self._runs[batch_id] = current
                except UnreadableBatch as error:
                    if str(error) not in self._damage:
                        log.error("skipping preloads", reason=str(error))
                    self._damage.add(str(error))

    def _advance(self, batch_id: str, known: tuple[Batch, Run] | None, drafts: Path) -> tuple[Batch, Run] | None:
        preloads = self._services.preloads
        if known:
            known = self._take_outcomes(*known, drafts)
        if (requests := preloads.requests(batch_id)) or not known:
            known = self._read(batch_id, requests, drafts)
        if not known or not drafts.exists():
            return None
        batch, run = known
        if run.is_open:
            self._services.submit([job_for(batch, preload) for preload in run.in_flight()])
            return known
        preloads.save(batch.with_lines(run.moved.values()), drafts)
        log.info("preloads finished", batch=batch.id, origin=batch.origin)
        preloads.forget_old()
        return None

    def _take_outcomes(self, batch: Batch, run: Run, drafts: Path) -> tuple[Batch, Run]:
        services, now, moved_before = self._services, redis_time(self._services.redis), dict(run.moved)
        flying = {batch.job_id(preload): preload for preload in run.in_flight()}
        playlists: dict[str, list[Preload]] = {}
        for job_id, status in services.board.follow(flying).items():
            if status.outcome:
                after = after_outcome(old := flying[job_id], status.outcome, now, services.timings.pause_seconds)
                if after[0].key == old.key:
                    run.put(after[0])
                else:
                    playlists[old.key] = after
        run.wake(now)
        if run.moved != moved_before:
            services.preloads.save_steps(batch.id, run.moved.values(), drafts)
        if not playlists and (len(run.moved) < _MOST_MOVED or not run.is_open):
            return batch, run
        lines = batch.with_lines(run.moved.values()).preloads
        batch = replace(batch, preloads=tuple(new for old in lines for new in playlists.get(old.key, [old])))
        services.preloads.save(batch, drafts)
        run.moved.clear()
        return batch, Run(batch) if playlists else run

    def _read(self, batch_id: str, requests: list[Path], drafts: Path) -> tuple[Batch, Run] | None:
        """With the owner's requests carried out."""
        services = self._services
        if batch := services.preloads.get(batch_id):
            # Also after a change of leader, which is why it goes by the board's jobs.
            wanted = {batch.job_id(preload) for preload in batch.preloads if preload.is_open}
            drop_jobs(services.board, [batch_id], keep=wanted)
            services.preloads.save(batch, drafts)
        for request in requests:
            request.unlink(missing_ok=True)
        return (batch, Run(batch)) if batch else None
