"""Small duties that recur: having the owner's folders read, and storing the history."""

from poller.lead import Lead
from roadie.base.waiting import Due
from roadie.library.collection import LAST_SCAN, SCAN
from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.own_files import Disk
from roadie.services import Services

_BETWEEN_SCANS_SECONDS = 900
_AFTER_TROUBLE_SECONDS = 60  # A share may be mounted a little after Roadie starts.


class Scanning:
    """At start, now and then, when a disk goes or comes, and when Redis has lost the index."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._job: Job | None = None
        self._due = Due()
        self._away: set[Disk] = set()

    def step(self) -> None:
        services = self._services
        if self._job:
            if (status := services.board.follow([self._job.id]).get(self._job.id)) and not status.outcome:
                return
            report, self._job = services.collection.report(), None
            self._due.put_off(_BETWEEN_SCANS_SECONDS if report and not report.troubles else _AFTER_TROUBLE_SECONDS)
        away_before, self._away = self._away, services.disks_away()
        is_due = self._due or self._away != away_before or not LAST_SCAN.exists(services.redis)
        if is_due and services.workers.with_collection():
            services.submit([job := Job(purposes.SCAN, SCAN)])
            self._job = job


class Archiving:
    def __init__(self, services: Services, lead: Lead) -> None:
        self._services = services
        self._lead = lead
        self._restored_epoch: str | None = None

    def step(self) -> None:
        services, history = self._services, self._services.history
        if (epoch := services.board.epoch) != self._restored_epoch:
            services.last_used.restore({it.song: it.at for it in history.stored() if it.what == "played"})
            self._restored_epoch = epoch
        with self._lead.fence() as drafts:
            while self._lead.is_held() and history.archive(drafts):
                pass
