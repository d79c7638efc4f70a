"""The Now page: the board, the workers and the disk."""

import shutil
from contextlib import suppress

from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import render
from mediaserver.console.views.preloads import newest_first
from roadie.base.probe import Probe
from roadie.model.failures import Failure
from roadie.model.keys import original_of
from roadie.model.tracks import is_youtube_id
from roadie.monitoring.names import song_names
from roadie.monitoring.status import left_unsaid
from roadie.preloads.records import Batch
from roadie.services import Services

_WAITING_SHOWN = 20
_FAILURES_SHOWN = 8
_STORAGE_SECONDS = 2


class Now:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._storage = Probe(self._read_storage)

    def on_get(self, req: Visit, resp: Response) -> None:
        services = self._services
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
        services = self._services
        services.storage.require_mounted()
        return shutil.disk_usage(services.storage.root)._asdict(), newest_first(services, services.preloads.open_ids())


def _video_of(external_id: str) -> str | None:
    original_id, _ = original_of(external_id)
    return original_id if is_youtube_id(original_id) else None
