"""The Now page: the board, the workers and the disk."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views import wording
from mediaserver.console.views.pages import render
from mediaserver.console.views.preloads import Summary, read_batches
from roadie.board import Overview
from roadie.board.titles import sighted
from roadie.model.failures import Failure
from roadie.model.jobs import Kind
from roadie.monitoring.status import is_poller_silent
from roadie.monitoring.workers import Worker
from roadie.preloads.batches import Batch
from roadie.services import Services

_WAITING_SHOWN = 20
_FAILURES_SHOWN = 8


@dataclass(frozen=True)
class Alert:
    headline: str
    remedy: str


@dataclass(frozen=True)
class Disk:
    free_bytes: int
    total_bytes: int


class Now:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        services = self._services
        overview, workers = services.board.overview(), services.roster.workers()
        alerts = list(alerts_for(overview, workers))
        disk: Disk | None = None
        batches: list[Batch] = []
        try:
            services.storage.require_mounted()
            usage = shutil.disk_usage(services.storage.root)
            disk = Disk(usage.free, usage.total)
            batches = read_batches(services.preloads, services.preloads.open_ids())
            services.storage.require_room(0)
        except Failure as failure:
            alerts.insert(0, Alert(failure.message, failure.policy.remedy))
        waiting = [work for work in overview.works if work.state != "running"]
        subjects = {work.subject for work in overview.works} | {failure.subject for failure in overview.failures}
        render(
            req,
            resp,
            "now.html",
            now=overview.now,
            alerts=alerts,
            running=[work for work in overview.works if work.state == "running"],
            waiting=waiting[:_WAITING_SHOWN],
            waiting_count=len(waiting),
            failures=overview.failures[:_FAILURES_SHOWN],
            names={track.external_id: track.name for track in sighted(services.redis, subjects)},
            summaries=[Summary.of(batch) for batch in batches],
            workers=workers,
            totals=services.index.totals(),
            disk=disk,
        )


def alerts_for(overview: Overview, workers: Sequence[Worker]) -> Iterator[Alert]:
    if is_poller_silent(overview):
        yield Alert(
            "Roadie is not collecting jobs from lets.dj.",
            "Start `roadie poller`. If it is running, `roadie doctor` says why lets.dj doesn't answer it.",
        )
    if missing := [kind for kind in Kind if not any(worker.kind is kind for worker in workers)]:
        yield Alert(f"No {' or '.join(missing)} worker is running.", f"Start `roadie worker {' '.join(missing)}`.")
    if overview.paused_seconds:
        yield Alert(
            "YouTube is limiting Roadie, so previews and preloads are paused.",
            f"They go on in {wording.span(overview.paused_seconds)}. The party's songs are still fetched.",
        )
