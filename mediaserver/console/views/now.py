"""The pages that only show: Now, with the board, the workers and the disk, and History."""

import shutil
from contextlib import suppress
from itertools import groupby

from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import View, page_of, render
from mediaserver.console.views.preloads import newest_first
from roadie.base.waiting import Probe
from roadie.history import as_csv, evenings, last_party, most_played, not_found
from roadie.model.failures import Failure
from roadie.model.recipes import source_of
from roadie.model.tracks import is_youtube_id
from roadie.monitoring.status import left_unsaid, song_names
from roadie.preloads.records import Batch
from roadie.services import Services

_WAITING_SHOWN = 20
_FAILURES_SHOWN = 8
_STORAGE_SECONDS = 2


class Now(View):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._storage = Probe(self._read_storage)

    def on_get(self, req: Visit, resp: Response) -> None:
        services = self.services
        overview, workers = services.board.overview(), services.workers.alive()
        from_storage = self._storage.start(_STORAGE_SECONDS)
        answer, troubles = services.checks.summary()
        disk = None
        batches: list[Batch] = []
        with suppress(Failure, TimeoutError):  # The checks say so.
            disk, batches = from_storage()
        waiting = [work for work in overview.works if work.state != "running"]
        render(
            req,
            resp,
            "now.html",
            now=overview.now,
            answer=answer,
            alerts=left_unsaid(answer, troubles),
            abandoned=services.workers.abandoned(overview),
            running=overview.running,
            waiting=waiting[:_WAITING_SHOWN],
            waiting_count=len(waiting),
            failures=overview.failures[:_FAILURES_SHOWN],
            names=song_names(overview, services.index, services.titles),
            video_of=_video_of,
            batches=batches,
            workers=workers,
            totals=services.index.totals(),
            disk=disk,
        )

    def _read_storage(self) -> tuple[dict[str, int], list[Batch]]:
        services = self.services
        services.storage.require_mounted()
        return shutil.disk_usage(services.storage.root)._asdict(), newest_first(
            services, services.preloads.current_ids()
        )


def _video_of(external_id: str) -> str | None:
    original_id = source_of(external_id)
    return original_id if is_youtube_id(original_id) else None


class HistoryPage(View):
    def on_get(self, req: Visit, resp: Response) -> None:
        events = self.services.history.read()
        by_day = {evening.day: evening for evening in evenings(events)}
        page = page_of(events[::-1], req.get_param_as_int("page"))
        shown = [(by_day[day], list(theirs)) for day, theirs in groupby(page.rows, lambda event: event.evening)]
        party, played, missed = last_party(events), most_played(events), not_found(events)
        render(req, resp, "history.html", page=page, shown=shown, party=party, played=played, missed=missed)

    def on_get_csv(self, req: Visit, resp: Response) -> None:
        resp.data = as_csv(self.services.history.read())
        resp.content_type, resp.downloadable_as = "text/csv; charset=utf-8", "roadie-history.csv"
