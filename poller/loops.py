"""Runs a duty again and again, whatever goes wrong in it."""

import threading
import time
from collections.abc import Callable

import structlog

from roadie.monitoring.troubles import TROUBLES, explain

log = structlog.get_logger()

_STOP_SECONDS = 2


def repeat(duty: str, step: Callable[[], object], seconds: float, stop: threading.Event) -> threading.Thread:
    """Each duty has its own thread, so that a hung disk or a slow lets.dj holds up no other."""
    thread = threading.Thread(target=_repeat, args=(duty, step, seconds, stop), name=duty, daemon=True)
    thread.start()
    return thread


def finish_briefly(close: Callable[[], None]) -> None:
    """In a thread, so that a hung disk can't hold up the exit."""
    closing = threading.Thread(target=close, daemon=True)
    closing.start()
    closing.join(_STOP_SECONDS)


def _repeat(duty: str, step: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    trouble: str | None = None
    while not stop.is_set():
        started_at = time.monotonic()
        try:
            step()
        except Exception as error:
            if (found := explain(error)).text != trouble:
                if isinstance(error, TROUBLES):
                    log.warning("waiting", duty=duty, reason=found.in_full, remedy=found.fix)
                else:
                    log.exception("unexpected error", duty=duty)
            trouble = found.text
        else:
            if trouble:
                log.info("working again", duty=duty)
            trouble = None
        stop.wait(max(seconds - (time.monotonic() - started_at), 0))
