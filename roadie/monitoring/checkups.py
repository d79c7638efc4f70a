"""The doctor's questions to the workers, and their findings. The doctor may run where there is no worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter
from redis import Redis

from roadie.base.records import Record
from roadie.monitoring.troubles import Finding

TEST_CLIP_ID = "roadie.test"

_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Checkup:
    id: str
    nonce_name: str | None
    """A file in shared storage's root that holds the id, unless the doctor has no storage to write it in."""
    asks_youtube: bool

    @property
    def seconds(self) -> int:
        """How long a worker may take over it."""
        return 120 if self.asks_youtube else 30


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
