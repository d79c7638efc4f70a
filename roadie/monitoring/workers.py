"""Which slots are alive, as each says of itself every few seconds."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter
from redis import Redis

from roadie.base.connection import redis_time
from roadie.board import Overview
from roadie.model.jobs import Kind

_KEY = "roadie:workers"

CHECK_IN_SECONDS = 3
_GONE_AFTER_SECONDS = 10


@dataclass(frozen=True)
class Worker:
    name: str
    """`<kind>@<host>`. Pools of one kind on one host count as one worker."""
    kind: Kind
    ytdlp_version: str
    js_runtime: str | None
    slots: int = 1
    has_collection: bool = False

    def busy_slots(self, overview: Overview) -> int:
        # A dead slot's lease can outlast its last check-in.
        return min(sum(work.worker == self.name for work in overview.running), self.slots)


def release_date(ytdlp_version: str) -> datetime | None:
    """yt-dlp's versions start with their date. A slot that has just started reports none."""
    with suppress(ValueError):
        return datetime.strptime(".".join(ytdlp_version.split(".")[:3]), "%Y.%m.%d").replace(tzinfo=UTC)
    return None


_CHECK_IN = TypeAdapter(tuple[float, Worker])


class Workers:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def check_in(self, slot_id: str, worker: Worker) -> None:
        self._redis.hset(_KEY, slot_id, _CHECK_IN.dump_json((redis_time(self._redis), worker)))

    def check_out(self, slot_id: str) -> None:
        self._redis.hdel(_KEY, slot_id)

    def slots(self) -> dict[str, Worker]:
        now, slots = redis_time(self._redis), {}
        for slot_id, text in self._redis.hgetall(_KEY).items():
            seen_at, worker = _CHECK_IN.validate_json(text)
            if now - seen_at > _GONE_AFTER_SECONDS:
                self._redis.hdel(_KEY, slot_id)
            else:
                slots[str(slot_id)] = worker
        return slots

    def have_collection(self, kind: Kind) -> bool:
        return any(worker.kind is kind and worker.has_collection for worker in self.slots().values())

    def alive(self) -> list[Worker]:
        slots = defaultdict(list)
        for worker in self.slots().values():
            slots[worker.name].append(worker)
        # During an upgrade, a worker is as old as its oldest slot.
        return [replace(min(own, key=lambda it: it.ytdlp_version), slots=len(own)) for _, own in sorted(slots.items())]
