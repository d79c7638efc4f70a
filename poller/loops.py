"""Runs a duty again and again, whatever goes wrong in it."""

import threading
import time
from collections.abc import Callable

import structlog
from redis import ConnectionError as RedisConnectionError
from redis import RedisError
from redis import TimeoutError as RedisTimeoutError

from roadie.model.failures import Failure
from roadie.monitoring.troubles import one_line

log = structlog.get_logger()


def repeat(duty: str, step: Callable[[], None], seconds: float, stop: threading.Event) -> threading.Thread:
    """Each duty has its own thread, so that a hung disk or a slow lets.dj holds up no other."""
    thread = threading.Thread(target=_repeat, args=(duty, step, seconds, stop), name=duty, daemon=True)
    thread.start()
    return thread


def _repeat(duty: str, step: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    trouble: str | None = None
    while not stop.is_set():
        started_at = time.monotonic()
        try:
            step()
        except Exception as error:
            # An outage shows as several kinds of error.
            kind = "outage" if isinstance(error, RedisConnectionError | RedisTimeoutError) else type(error).__name__
            if kind != trouble:
                _log_trouble(duty, error)
            trouble = kind
        else:
            if trouble:
                log.info("working again", duty=duty)
            trouble = None
        stop.wait(max(seconds - (time.monotonic() - started_at), 0))


def _log_trouble(duty: str, error: Exception) -> None:
    if isinstance(error, OSError):
        error = Failure.of_disk(error)
    if isinstance(error, RedisError):
        log.warning("waiting for Redis", duty=duty, reason=one_line(error))
    elif isinstance(error, Failure):
        log.warning("waiting for storage", duty=duty, reason=str(error), remedy=error.policy.remedy)
    else:
        log.error("unexpected error", duty=duty, exc_info=error)
