"""A batch of preloads: how far it has come, which match each line took, and what failed."""

from collections.abc import Iterable

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import go_to, link, render
from mediaserver.console.views.paging import page_of
from roadie.preloads.batches import Batch, Preloads, PreloadState
from roadie.services import Services


def newest_first(preloads: Preloads, batch_ids: Iterable[str]) -> list[Batch]:
    return sorted(preloads.each(set(batch_ids)), key=lambda batch: batch.created_at, reverse=True)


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
