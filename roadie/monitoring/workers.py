"""Which slots are alive, as each says of itself every few seconds."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass

from redis import Redis

from roadie.base.connection import redis_time
from roadie.model.jobs import Kind

_KEY = "roadie:roster"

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


class Roster:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def check_in(self, slot_id: str, worker: Worker) -> None:
        self._redis.hset(_KEY, slot_id, json.dumps([redis_time(self._redis), asdict(worker)]))

    def check_out(self, slot_id: str) -> None:
        self._redis.hdel(_KEY, slot_id)

    def workers(self) -> list[Worker]:
        now = redis_time(self._redis)
        slots = defaultdict(list)
        for slot_id, text in self._redis.hgetall(_KEY).items():
            seen_at, fields = json.loads(text)
            if now - seen_at > _GONE_AFTER_SECONDS:
                self._redis.hdel(_KEY, slot_id)
            else:
                slots[fields["name"]].append(fields | {"kind": Kind(fields["kind"])})
        # During an upgrade, a worker is as old as its oldest slot.
        return [
            Worker(**min(own, key=lambda fields: fields["ytdlp_version"]) | {"slots": len(own)})
            for _, own in sorted(slots.items())
        ]
