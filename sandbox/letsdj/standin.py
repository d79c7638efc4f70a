"""The party's side of lets.dj: raising jobs, cancelling them and seeing what became of them."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self
from urllib.parse import quote, urlencode

from sandbox.letsdj import rules
from sandbox.letsdj.api import Api
from sandbox.letsdj.faults import Faults
from sandbox.letsdj.jobs import Job, Json, Via
from sandbox.letsdj.records import Records
from sandbox.serving import Server

TICK_SECONDS = 0.1


class LetsDj(Records):
    """Serves in a thread for the length of a `with` block.

    A job without a `room` or a `person` has its own, so no limit on those refuses it.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 0,
        token: str = "stand-in-sync-token",
        quiet_seconds: float = 60,
        report_seconds: float = 2,
        silence_seconds: float = 20,
    ) -> None:
        super().__init__(token, quiet_seconds)
        self.faults = Faults(recovery_seconds=silence_seconds / 2, unplugged=self._unplugged)
        self._pace = rules.Pace(report_seconds, silence_seconds)
        self._bind = partial(Server, host, handler=partial(Api, self, self.faults))
        self._server = self._bind(port)
        self._closed = threading.Event()
        self.url = self._server.url

    def __repr__(self) -> str:
        return f"<LetsDj at {self.url}>"

    def __enter__(self) -> Self:
        self._server.start()
        threading.Thread(target=self._keep_time, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._server.stop()

    def search(self, term: str, *, guest: bool = False) -> Job:
        return self._raise({"kind": "search", "term": term}, guest=guest)

    def preview(self, external_id: str, *, room: str | None = None, guest: bool = False) -> Job:
        return self._raise({"kind": "preview", "externalId": external_id}, room, guest=guest)

    def fetch(
        self,
        external_id: str,
        position: float = 1,
        *,
        room: str | None = None,
        person: str | None = None,
        guest: bool = False,
    ) -> Job:
        return self._raise({"kind": "fetch", "externalId": external_id, "position": position}, room, person, guest)

    def offer(self, raw: Json) -> Job:
        """Hand out these fields as they are, with an id unless they have one."""
        return self._raise(raw)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Keep the provider waiting during the block, so that a burst lands in one poll."""
        with self.lock:
            yield

    def hand_out_again(self, job: Job) -> None:
        """Put the job in the next poll, whatever has become of it."""
        with self.lock:
            job.is_due_again = True

    def cancel(self, job: Job, via: Via = "any") -> None:
        """Tell the provider in a poll or in a report's answer, whichever comes first, or only as `via` says."""
        with self.lock:
            if job.ended_at is None:
                job.cancel_via = via
                job.end("cancelled", time.monotonic())

    def candidates(self, search: Job) -> list[Json]:
        """The results that the person who searched is shown."""
        results = (search.outcome or {}).get("results", [])[: rules.MAX_RESULTS]
        return [each for each in results if rules.is_choosable(each) and each["externalId"] not in self.tracks]

    def media_url(self, external_id: str, preview: bool = False) -> str:
        if self.announcement is None:
            raise LookupError("The provider has not announced its address yet.")
        query = urlencode({"t": self.announcement["mediaToken"]} | ({"preview": 1} if preview else {}))
        return f"{self.announcement['baseUrl']}/media/{quote(external_id, safe='')}?{query}"

    @property
    def repeats(self) -> int:
        with self.lock:
            return sum(job.repeats for job in self.jobs.values())

    @property
    def violations(self) -> list[rules.Violation]:
        """Every rule broken up to now, a silence that still lasts included."""
        with self.lock:
            facts = (self._pace, self.faults.excuses, self.faults.outages, time.monotonic())
            return [*self.bad_requests, *(each for job in self.jobs.values() for each in rules.check_job(job, *facts))]

    def _raise(self, fields: Json, room: str | None = None, person: str | None = None, guest: bool = False) -> Job:
        job_id = fields["id"] if isinstance(fields.get("id"), str) and fields["id"] else f"j{secrets.token_hex(8)}"
        job = Job(job_id, {"id": job_id} | fields, room, person)
        with self.lock:
            self.limits.admit(job, guest, self.pending)
            self.jobs[job.id] = job
        return job

    def _keep_time(self) -> None:
        while not self._closed.wait(TICK_SECONDS):
            self.give_up_on_overdue()

    @contextmanager
    def _unplugged(self) -> Iterator[None]:
        self._server.stop()
        # Bound but not listening, so that nobody else takes the port meanwhile.
        self._server = self._bind(self._server.port)
        try:
            yield
        finally:
            self._server.start()
