"""The Now page: the board, the workers and the disk."""

import shutil
from contextlib import suppress
from dataclasses import dataclass

from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import render
from mediaserver.console.views.preloads import Summary, read_batches
from roadie.model.failures import Failure
from roadie.preloads.batches import Batch
from roadie.services import Services

_WAITING_SHOWN = 20
_FAILURES_SHOWN = 8


@dataclass(frozen=True)
class Disk:
    free_bytes: int
    total_bytes: int


class Now:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        services = self._services
        overview, workers = services.board.overview(), services.workers.alive()
        disk: Disk | None = None
        batches: list[Batch] = []
        with suppress(Failure):  # The checks say so.
            services.storage.require_mounted()
            usage = shutil.disk_usage(services.storage.root)
            disk = Disk(usage.free, usage.total)
            batches = read_batches(services.preloads, services.preloads.open_ids())
        waiting = [work for work in overview.works if work.state != "running"]
        subjects = {work.subject for work in overview.works} | {failure.subject for failure in overview.failures}
        render(
            req,
            resp,
            "now.html",
            now=overview.now,
            alerts=services.checks.troubles(),
            running=[work for work in overview.works if work.state == "running"],
            waiting=waiting[:_WAITING_SHOWN],
            waiting_count=len(waiting),
            failures=overview.failures[:_FAILURES_SHOWN],
            names={external_id: track.name for external_id, track in services.titles.get(subjects).items()},
            summaries=[Summary.of(batch) for batch in batches],
            workers=workers,
            totals=services.index.totals(),
            disk=disk,
        )
