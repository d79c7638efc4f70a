"""The limits that a provider announces, and who is refused under them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sandbox.letsdj.jobs import Job, is_number


class Refused(Exception):
    """A request is over a provider's limit. The message is for a guest, and `limit` is the protocol's name."""

    def __init__(self, message: str, limit: str) -> None:
        super().__init__(message)
        self.limit = limit


@dataclass(frozen=True)
class Limits:
    fetches_per_room: int | None
    fetches_per_person: int | None
    previews_per_room: int | None
    guest_requests: bool
    fetch_timeout: int
    preview_timeout: int

    @classmethod
    def read(cls, announced: object) -> Self:
        sent = announced if isinstance(announced, dict) else {}
        numbers = {name: int(value) for name, value in sent.items() if is_number(value) and value > 0}
        return cls(
            fetches_per_room=numbers.get("pendingFetchesPerRoom"),
            fetches_per_person=numbers.get("pendingFetchesPerPerson"),
            previews_per_room=numbers.get("pendingPreviewsPerRoom"),
            guest_requests=sent.get("guestRequests") is not False,
            fetch_timeout=numbers.get("fetchTimeoutSeconds", 600),
            preview_timeout=numbers.get("previewTimeoutSeconds", 120),
        )

    def is_overdue(self, job: Job, now: float) -> bool:
        """The protocol doesn't say when the clock starts. Here it starts again at the first claim."""
        timeout = {"fetch": self.fetch_timeout, "preview": self.preview_timeout}.get(job.kind)
        return timeout is not None and now - (job.claimed_at or job.created_at) >= timeout

    def admit(self, job: Job, is_guest: bool, pending: Iterable[Job]) -> None:
        if is_guest and not self.guest_requests:
            raise Refused("Only hosts may ask for songs.", "guestRequests")
        peers = [other for other in pending if other.kind == job.kind]
        in_room = sum(job.room is not None and other.room == job.room for other in peers)
        by_person = sum(job.person is not None and other.person == job.person for other in peers)
        for kind, count, limit, name in (
            ("fetch", in_room, self.fetches_per_room, "pendingFetchesPerRoom"),
            ("fetch", by_person, self.fetches_per_person, "pendingFetchesPerPerson"),
            ("preview", in_room, self.previews_per_room, "pendingPreviewsPerRoom"),
        ):
            if job.kind == kind and limit is not None and count >= limit:
                things = ("song" if kind == "fetch" else "preview") + ("" if limit == 1 else "s")
                raise Refused(f"Only {limit} {things} can be on the way at once. Try again when one is ready.", name)
