"""What the forum role last said about itself, for the metrics, the doctor and the health check."""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter
from redis import Redis

from roadie.base.connection import redis_time

ForumState = Literal["following", "backing_off", "refused", "broken"]

_KEY = "roadie:forum:status"


@dataclass(frozen=True)
class ForumStatus:
    state: ForumState
    """`backing_off` mends itself. `refused` (by the forum) and `broken` (on our side) need the owner."""
    detail: str
    """The cause and its remedy, for the owner. It holds no key."""
    checked_at: float
    """On Redis's clock. A living role refreshes it every second."""
    cursor: int | None
    """The highest post id looked at."""


_STATUS = TypeAdapter(ForumStatus)


def read_forum_status(redis: Redis) -> ForumStatus | None:
    saved = redis.get(_KEY)
    return _STATUS.validate_json(saved) if saved else None


def write_forum_status(redis: Redis, state: ForumState, detail: str, cursor: int | None) -> None:
    redis.set(_KEY, _STATUS.dump_json(ForumStatus(state, detail, redis_time(redis), cursor)))
