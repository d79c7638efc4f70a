"""Which slots are alive, as each says of itself every few seconds."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter
from redis import Redis, ResponseError

from roadie.base.connection import redis_time
from roadie.board import Overview, Work
from roadie.model.jobs import Kind
from roadie.settings.env_file import PREFIX
from roadie.settings.groups import WorkerSettings

_KEY = "roadie:workers"
# Unless the slot has checked in since it was read, as all do after an outage.
_FORGET = "if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end"

CHECK_IN_SECONDS = 3
_GONE_AFTER_SECONDS = 10

_SHAPING = {
    Kind.FETCH: ("max_height", "even_loudness", "loudness_lufs", "max_song_seconds", "max_song_mb"),
    Kind.SEARCH: ("search_word", "prefer_channels", "block_channels", "max_song_seconds"),
}


@dataclass(frozen=True)
class Worker:
    name: str
    """`<kind>@<host>`. Pools of one kind on one host count as one worker."""
    kind: Kind
    ytdlp_version: str
    js_runtime: str | None
    slots: int = 1
    has_collection: bool = False
    version: str = "an older one"
    settings: dict[str, str] = field(default_factory=dict)
    """Those that change which song comes, or how it looks and sounds."""
    lease: str | None = None
    """The slot's latest."""

    @property
    def traits(self) -> dict[str, str]:
        """What should be the same on every worker that has it."""
        ytdlp = {"yt-dlp's version": self.ytdlp_version} if self.ytdlp_version else {}
        return {"Roadie's version": self.version, **ytdlp, **self.settings}

    def busy_slots(self, overview: Overview) -> int:
        # A dead slot's lease can outlast its last check-in.
        return min(sum(work.worker == self.name for work in overview.running), self.slots)


def shaping_settings(kind: Kind, settings: WorkerSettings) -> dict[str, str]:
    def shown(value: object) -> str:
        return (", ".join(sorted(value)) or "none" if isinstance(value, tuple) else str(value)).lower()

    return {PREFIX + name.upper(): shown(getattr(settings, name)) for name in _SHAPING.get(kind, ())}


def has_just_started(redis: Redis) -> bool:
    """The roles have then had no time to show that they outlived the outage."""
    with suppress(ResponseError):  # A Redis user may be denied INFO.
        return int(redis.info("server")["uptime_in_seconds"]) <= CHECK_IN_SECONDS
    return False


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
            if now - seen_at > _GONE_AFTER_SECONDS and not has_just_started(self._redis):
                self._redis.eval(_FORGET, 1, _KEY, slot_id, text)
            else:
                slots[str(slot_id)] = worker
        return slots

    def with_collection(self, kind: Kind = Kind.FETCH) -> set[str]:
        return {worker.name for worker in self.slots().values() if worker.kind is kind and worker.has_collection}

    def abandoned(self, overview: Overview) -> list[Work]:
        """Work that still counts as running though its slot is gone, as only a poller takes it back."""
        held = {worker.lease for worker in self.slots().values()}
        return [work for work in overview.running if work.lease not in held and work.seconds > _GONE_AFTER_SECONDS]

    def alive(self) -> list[Worker]:
        slots = defaultdict(list)
        for worker in self.slots().values():
            slots[worker.name].append(worker)
        # During an upgrade, a worker is as old as its oldest slot.
        return [replace(min(own, key=lambda it: it.ytdlp_version), slots=len(own)) for _, own in sorted(slots.items())]
