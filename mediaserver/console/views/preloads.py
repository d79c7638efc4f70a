"""The owner's lists: how far each has come, which video each line took, and the lines that need the owner."""

from collections.abc import Iterable
from dataclasses import replace

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import View, go_to, link, page_of, render
from roadie.model.failures import Cause
from roadie.model.tracks import Track
from roadie.preloads.batches import drop_jobs, forecast, whereabouts, with_true_names
from roadie.preloads.lists import read_lines
from roadie.preloads.records import Batch, Preload, PreloadState
from roadie.services import Services


def newest_first(services: Services, batch_ids: Iterable[str]) -> list[Batch]:
    batches = map(services.as_it_stands, services.preloads.each(set(batch_ids)))
    return sorted(batches, key=lambda batch: batch.created_at, reverse=True)


class Lists(View):
    def on_get_all(self, req: Visit, resp: Response) -> None:
        self.services.storage.require_mounted()
        preloads = self.services.preloads
        page = page_of([*preloads.finished_ids(), *preloads.open_ids()][::-1], req.get_param_as_int("page"))
        render(req, resp, "lists.html", page=page, batches=newest_first(self.services, page.rows))

    def on_get(self, req: Visit, resp: Response) -> None:
        services, batch = self.services, self._find(req)
        show = "failed" if req.text("show") == "failed" else None
        page = page_of([it for it in batch.preloads if it.needs_owner or not show], req.get_param_as_int("page"))
        render(
            req,
            resp,
            "batch.html",
            batch=batch,
            page=replace(page, rows=with_true_names(page.rows, services.index)),
            show=show,
            leaving=services.removals.pending(),
            statuses=services.board.follow(batch.job_id(preload) for preload in page.rows if preload.is_open),
            obstacle=batch.is_open and services.checks.holding_up_lists(batch.needs),
            forecast=batch.is_open and forecast(batch.left, services.youtube_pace.outlook(), batch.files_left),
            whereabouts=lambda track: whereabouts(track.external_id, services.library),
            has_table=services.preloads.table_path(batch.id).exists(),
        )

    def on_post(self, req: Visit, resp: Response) -> None:
        """Stop or resume the list, take one of a line's choices, or retry or dismiss one line or all."""
        batch, form = self._find(req), req.form
        line = next((it for it in batch.preloads if it.key == form.text("line") and it.needs_owner), None)
        edits: list[Preload] = []
        match form.text("do"):
            case "take" if line:
                edits = [line.taking(track) for track in line.choices if track.external_id == form.text("id")]
            case "retry" if line:
                edits = _again(line, form.text("words"))
            case "retry all":
                edits = failed_again(batch)
            case "dismiss" if line:
                edits = [line.dismissed()]
            case "dismiss all":
                edits = [it.dismissed() for it in batch.preloads if it.needs_owner]
            case "resume":
                edits = batch.resumed_lines()
            case "":
                self.services.preloads.cancel(batch.id)
                drop_jobs(self.services.board, [batch.id])
        self.services.preloads.edit(batch.id, edits)
        place = link("batch", id=batch.id, show=req.text("show"), page=req.text("page"))
        go_to(req, resp, f"{place}#line-{line.key}" if line else place)

    def _find(self, req: Visit) -> Batch:
        self.services.storage.require_mounted()
        batch_id = req.text("id") if req.method == "GET" else req.form.text("batch")
        if (batch := self.services.preloads.get(batch_id)) is None:
            raise falcon.HTTPNotFound(title="There is no such list", description="A finished one is kept for 30 days.")
        return self.services.as_it_stands(batch)


def failed_again(batch: Batch) -> list[Preload]:
    """Not a line that was refused as written: out of its table, a lone artist would be taken for a title."""
    failed = (it for it in batch.preloads if it.state is PreloadState.FAILED and it.cause is not Cause.BAD_REQUEST)
    return [new for it in failed for new in _again(it, it.text)]


def _again(preload: Preload, words: str) -> list[Preload]:
    # The text of a playlist's video is the whole playlist's link.
    if preload.playlist_id and preload.external_id and words == preload.text:
        return [preload.taking(Track(preload.external_id, preload.title or "", preload.artist))]
    if len(wishes := read_lines([words])) > 1:
        raise falcon.HTTPBadRequest(title="A line takes one link", description="Add the others on the Add page.")
    return [preload.rewritten(wish) for wish in wishes]
