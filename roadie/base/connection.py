"""The connection to Redis, and what its errors mean."""

import json
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import structlog
from redis import Redis, RedisError, ResponseError
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import NoScriptError, OutOfMemoryError, ReadOnlyError
from redis.retry import Retry

log = structlog.get_logger()

T = TypeVar("T")

# A frozen Redis must fail a call quickly, well within a lease.
TIMEOUT_SECONDS = 1.5
CLOCK_LEAD = "roadie:clock-lead"
"""The milliseconds by which Redis's clock has been set back. The board notices that, and keeps the count."""


class _Client(Redis):
    """Logs each error that Redis answers with, since most callers just try again."""

    _last_complaint = ""

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*arguments, **options)  # type: ignore[no-untyped-call]
        except ResponseError as error:
            if not isinstance(error, NoScriptError) and complaint(error) != self._last_complaint:
                self._last_complaint = complaint(error)
                log.error("Redis answers with an error", reason=str(error))
            raise


def connect(address: str) -> Redis:
    return _Client.from_url(
        address,
        decode_responses=True,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
        # One retry replaces a connection that a restart closed. A call that timed out may still run, so isn't repeated.
        retry=Retry(NoBackoff(), 1, supported_errors=(RedisConnectionError,)),
    )


def complaint(error: RedisError) -> str:
    """Without the place in a script that it came from."""
    return str(error).partition(" script: ")[0]


def cannot_save(error: RedisError) -> bool:
    """Redis then refuses every write, as it does on a full disk."""
    return "MISCONF" in str(error)


def may_pass(error: RedisError) -> bool:
    """Whether the same call can work later, unlike one that fails in a script."""
    is_overloaded = isinstance(error, OutOfMemoryError | ReadOnlyError) or str(error).startswith("BUSY")
    return not isinstance(error, ResponseError) or is_overloaded or cannot_save(error)


def despite_outages(call: Callable[[], T], pause: Callable[[], object], seconds: float = math.inf) -> T:
    """Repeat a call while Redis is away, for at most so long. `pause` may raise, to give up sooner."""
    give_up_at = time.monotonic() + seconds
    while True:
        try:
            return call()
        except RedisError as error:
            if not may_pass(error) or time.monotonic() > give_up_at:
                raise
            pause()


def redis_time(redis: Redis) -> float:
    """The one clock that all machines share. It goes on from where it was if Redis's own is set back."""
    with redis.pipeline(transaction=False) as together:
        together.time()
        together.get(CLOCK_LEAD)
        (seconds, microseconds), lead = together.execute()
    return float(seconds + microseconds / 1e6 + int(lead or 0) / 1000)


def scan_hash(redis: Redis, key: str) -> Iterator[tuple[str, str]]:
    """As `hscan_iter`, but each page comes as one text, which is read several times as fast."""
    script, cursor = "return cjson.encode(redis.call('HSCAN', KEYS[1], ARGV[1], 'COUNT', 2000))", None
    while cursor != "0":
        cursor, flat = json.loads(redis.eval(script, 1, key, cursor or 0))
        yield from zip(flat[::2], flat[1::2], strict=True) if flat else ()
