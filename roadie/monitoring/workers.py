"""Which workers are alive, as each says of itself every few seconds, and their answers to the doctor."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter
from redis import Redis, ResponseError

from roadie.base.connection import redis_time
from roadie.base.records import Record
from roadie.board.records import Overview, Work
from roadie.model.purposes import NEEDED_POOLS, Pool
from roadie.monitoring.troubles import Finding
from roadie.settings.env_file import PREFIX
from roadie.settings.groups import WorkerSettings

_KEY = "roadie:check-ins"
# Unless the worker has checked in since it was read, as all do after an outage.
_FORGET = "if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end"

# An optional pool that has had a worker in the last day, unless that was stopped on purpose.
_EXPECTED, _EXPECTED_SECONDS = "roadie:check-ins:{}", 86400
CHECK_IN_SECONDS = 3
_GONE_AFTER_SECONDS = 10

_SHAPING = {
    Pool.FETCH: ("max_height", "even_loudness", "loudness_lufs", "max_song_seconds", "max_song_mb"),
    Pool.VOICE: ("even_loudness", "loudness_lufs"),
    Pool.SEARCH: ("search_word", "prefer_discs", "prefer_channels", "block_channels", "max_song_seconds"),
}

TEST_CLIP_ID = "roadie.test"

_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Worker:
    pool: Pool
    host: str
    holder: str
    """Its process, as the board knows it."""
    slots: int
    version: str
    ytdlp_version: str = ""
    js_runtime: str | None = None
    has_collection: bool = False
    settings: dict[str, str] = field(default_factory=dict)
    """Those that change which song comes, or how it looks and sounds."""

    @property
    def name(self) -> str:
        """A pool's processes on one host count as one worker."""
        return f"{self.pool}@{self.host}"

    @property
    def traits(self) -> dict[str, str]:
        """What should be the same on every worker that has it."""
        ytdlp = {"yt-dlp's version": self.ytdlp_version} if self.ytdlp_version else {}
        return {"Roadie's version": self.version, **ytdlp, **self.settings}

    def busy_slots(self, overview: Overview) -> int:
        # A dead slot's lease can outlast its last check-in.
        return min(sum(work.worker == self.name for work in overview.running), self.slots)

    def free_slots(self, overview: Overview) -> int:
        return self.slots - self.busy_slots(overview)


def shaping_settings(pool: Pool, settings: WorkerSettings) -> dict[str, str]:
    def shown(value: object) -> str:
        return (", ".join(sorted(value)) or "none" if isinstance(value, tuple) else str(value)).lower()

    return {PREFIX + name.upper(): shown(getattr(settings, name)) for name in _SHAPING.get(pool, ())}


def has_just_started(redis: Redis) -> bool:
    """The roles have then had no time to show that they outlived the outage."""
    with suppress(ResponseError):  # A Redis user may be denied INFO.
        # It is negative after the clock has been set back.
        return 0 <= int(redis.info("server")["uptime_in_seconds"]) <= CHECK_IN_SECONDS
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

    def check_in(self, worker: Worker) -> None:
        self._redis.hset(_KEY, f"{worker.pool} {worker.holder}", _CHECK_IN.dump_json((redis_time(self._redis), worker)))
        if worker.pool not in NEEDED_POOLS:
            self._redis.set(_EXPECTED.format(worker.pool), 1, ex=_EXPECTED_SECONDS)

    def check_out(self, worker: Worker) -> None:
        self._redis.hdel(_KEY, f"{worker.pool} {worker.holder}")
        self._redis.delete(_EXPECTED.format(worker.pool))

    def pools(self) -> list[Pool]:
        """Those that should have a worker."""
        return [pool for pool in Pool if pool in NEEDED_POOLS or self._redis.exists(_EXPECTED.format(pool))]

    def processes(self, pool: Pool | None = None) -> list[Worker]:
        now, living = redis_time(self._redis), []
        for name, text in self._redis.hgetall(_KEY).items():
            seen_at, worker = _CHECK_IN.validate_json(text)
            if now - seen_at > _GONE_AFTER_SECONDS and not has_just_started(self._redis):
                self._redis.eval(_FORGET, 1, _KEY, name, text)
            elif pool in (None, worker.pool):
                living.append(worker)
        return living

    def with_collection(self, pool: Pool = Pool.FETCH) -> set[str]:
        return {worker.name for worker in self.processes(pool) if worker.has_collection}

    def abandoned(self, overview: Overview) -> list[Work]:
        """Work that still counts as running though its worker is gone, as only a poller takes it back."""
        living = {worker.holder for worker in self.processes()}
        return [work for work in overview.running if work.holder not in living and work.seconds > _GONE_AFTER_SECONDS]

    def alive(self) -> list[Worker]:
        named = defaultdict(list)
        for worker in self.processes():
            named[worker.name].append(worker)
        # During an upgrade, a worker is as old as its oldest process.
        return [
            replace(min(own, key=lambda it: it.ytdlp_version), slots=sum(it.slots for it in own))
            for _, own in sorted(named.items())
        ]


@dataclass(frozen=True)
class Checkup:
    id: str
    nonce_name: str | None
    """A file in shared storage's root that holds the id, unless the doctor has no storage to write it in."""
    asks_youtube: bool
    lease_seconds: float = 0
    """The owner of slow machines has raised it."""

    @property
    def seconds(self) -> int:
        """How long a worker may take over it."""
        return max(120 if self.asks_youtube else 30, round(3 * self.lease_seconds))


@dataclass(frozen=True)
class Answer:
    findings: tuple[Finding, ...]
    published_clip: bool = False


_CHECKUP = TypeAdapter(Checkup)


class Checkups:
    """Each worker has a list of requests, so that just one of its slots takes each."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def ask(self, checkup: Checkup, workers: Iterable[str]) -> None:
        with self._redis.pipeline() as pipeline:
            for worker in workers:
                pipeline.rpush(_requests(worker), _CHECKUP.dump_json(checkup))
                pipeline.expire(_requests(worker), checkup.seconds)
            pipeline.execute()

    def take(self, worker: str) -> Checkup | None:
        text = self._redis.lpop(_requests(worker))
        return None if text is None else _CHECKUP.validate_json(str(text))

    def answer(self, checkup: Checkup, worker: str, answer: Answer) -> None:
        _answer(checkup, worker).write(self._redis, answer)

    def answer_of(self, checkup: Checkup, worker: str) -> Answer | None:
        return _answer(checkup, worker).read(self._redis)

    def withdraw(self, checkup: Checkup, workers: Sequence[str]) -> None:
        for worker in workers:
            self._redis.lrem(_requests(worker), 0, _CHECKUP.dump_json(checkup).decode())


def _requests(worker: str) -> str:
    return f"roadie:checkup:for:{worker}"


def _answer(checkup: Checkup, worker: str) -> Record[Answer]:
    return Record(f"roadie:checkup:answer:{checkup.id}:{worker}", Answer, _KEPT_SECONDS)
