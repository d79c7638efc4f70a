"""The Now page: the board, the workers and the disk."""

import shutil
from contextlib import suppress

from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import render
from mediaserver.console.views.preloads import newest_first
from roadie.model.failures import Failure
from roadie.preloads.records import Batch
from roadie.services import Services

_WAITING_SHOWN = 20
_FAILURES_SHOWN = 8


class Now:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        services = self._services
        overview, workers = services.board.overview(), services.workers.alive()
        disk = None
        batches: list[Batch] = []
        with suppress(Failure):  # The checks say so.
            services.storage.require_mounted()
            disk = shutil.disk_usage(services.storage.root)
            batches = newest_first(services, services.preloads.open_ids())
        waiting = [work for work in overview.works if work.state != "running"]
        subjects = {work.subject for work in overview.works} | {failure.subject for failure in overview.failures}
        render(
            req,
            resp,
            "now.html",
            now=overview.now,
            alerts=services.checks.troubles(),
            running=overview.running,
            waiting=waiting[:_WAITING_SHOWN],
            waiting_count=len(waiting),
            failures=overview.failures[:_FAILURES_SHOWN],
            names={external_id: track.name for external_id, track in services.titles.get(subjects).items()},
            batches=batches,
            workers=workers,
            totals=services.index.totals(),
            disk=disk,
        )
