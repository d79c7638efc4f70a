"""A batch of preloads: how far it has come, which match each line took, and what failed."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import go_to, link, render
from mediaserver.console.views.paging import page_of
from roadie.preloads.batches import Batch, Preloads, PreloadState, UnreadableBatch
from roadie.services import Services


@dataclass(frozen=True)
class Summary:
    id: str
    label: str
    age_seconds: float
    total: int
    ready: int
    failed: int
    cancelled: int
    setback: str | None
    """Why a preload rests, if one does."""

    @property
    def left(self) -> int:
        return self.total - self.ready - self.failed - self.cancelled

    @classmethod
    def of(cls, batch: Batch) -> Self:
        states = Counter(preload.state for preload in batch.preloads)
        return cls(
            id=batch.id,
            label=batch.origin,
            age_seconds=time.time() - batch.created_at,
            total=len(batch.preloads),
            ready=states[PreloadState.READY],
            failed=states[PreloadState.FAILED],
            cancelled=states[PreloadState.CANCELLED],
            setback=next((preload.error for preload in batch.preloads if preload.is_resting), None),
        )


def read_batches(preloads: Preloads, batch_ids: Iterable[str]) -> list[Batch]:
    """Newest first. A damaged one, which the poller logs, doesn't hide the rest."""
    batches = []
    for batch_id in set(batch_ids):
        with suppress(UnreadableBatch):
            if batch := preloads.get(batch_id):
                batches.append(batch)
    return sorted(batches, key=lambda batch: batch.created_at, reverse=True)


class BatchPage:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        batch = self._find(req.text("id"))
        only_failed = req.text("show") == "failed"
        shown = [preload for preload in batch.preloads if preload.state is PreloadState.FAILED or not only_failed]
        page = page_of(shown, req.get_param_as_int("page"))
        render(
            req,
            resp,
            "batch.html",
            batch=batch,
            summary=Summary.of(batch),
            page=page,
            show="failed" if only_failed else None,
            statuses=self._services.board.follow(batch.job_id(preload) for preload in page.rows if preload.is_open),
            is_stopping=self._services.preloads.is_cancelled(batch.id),
        )

    def on_post(self, req: Visit, resp: Response) -> None:
        """Stop what is left of it."""
        batch = self._find(req.form.text("batch"))
        self._services.preloads.cancel(batch.id)
        go_to(req, resp, link("batch", id=batch.id))

    def _find(self, batch_id: str) -> Batch:
        self._services.storage.require_mounted()
        if (batch := self._services.preloads.get(batch_id)) is None:
            raise falcon.HTTPNotFound(title="There is no such list", description="A finished one is kept for 30 days.")
        return batch
