"""The connection to Redis."""

from redis import Redis
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.retry import Retry

# A frozen Redis must fail a call quickly, well within a lease.
TIMEOUT_SECONDS = 1.5


def connect(address: str) -> Redis:
    return Redis.from_url(
        address,
        decode_responses=True,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
        # One retry replaces a connection that a restart closed. A call that timed out may still run, so isn't repeated.
        retry=Retry(NoBackoff(), 1, supported_errors=(RedisConnectionError,)),
    )


def redis_time(redis: Redis) -> float:
    """The one clock that all machines share."""
    seconds, microseconds = redis.time()
    return seconds + microseconds / 1e6
