"""What the leading poller found when it last tried the public address as a guest would."""

from dataclasses import dataclass

from pydantic import TypeAdapter
from redis import Redis

from roadie.monitoring.troubles import Finding

PROBE_ID = "roadie.probe"
"""The media server answers for this id without any song."""

_KEY = "roadie:checkup:playback"
# Longer than a try that waits out its timeouts. A dead poller's answer must not stand for long.
_KEPT_SECONDS = 40


@dataclass(frozen=True, kw_only=True)
class Certificate:
    left_seconds: float
    lifetime_seconds: float


@dataclass(frozen=True)
class Playback:
    finding: Finding
    certificate: Certificate | None = None

    @property
    def works(self) -> bool:
        return self.finding.verdict != "fail"


_PLAYBACK = TypeAdapter(Playback)


def read_playback(redis: Redis) -> Playback | None:
    saved = redis.get(_KEY)
    return _PLAYBACK.validate_json(saved) if saved else None


def write_playback(redis: Redis, playback: Playback) -> None:
    redis.set(_KEY, _PLAYBACK.dump_json(playback), ex=_KEPT_SECONDS)
