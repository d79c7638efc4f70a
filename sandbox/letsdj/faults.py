"""The ways in which lets.dj can be unwell. Each lasts for a `with` block, and excuses silence."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from sandbox.letsdj.records import Answer
from sandbox.letsdj.rules import Excuse

PORTAL_PAGE = "<!doctype html><title>Sign in</title><h1>Sign in to use this network</h1>"


class Hold:
    """Syncs that have arrived, and are neither applied nor answered until `release`."""

    def __init__(self) -> None:
        self._arrived = threading.Event()
        self._released = threading.Event()

    def wait(self, timeout: float) -> None:
        """Wait until a sync is being held."""
        if not self._arrived.wait(timeout):
            raise TimeoutError(f"No sync arrived within {timeout:g} s.")

    def release(self) -> None:
        self._released.set()

    def detain(self) -> None:
        self._arrived.set()
        self._released.wait()


class Faults:
    def __init__(self, recovery_seconds: float, unplugged: Callable[[], AbstractContextManager[None]]) -> None:
        self._recovery_seconds = recovery_seconds
        self._unplugged = unplugged
        self._excuses: dict[object, Excuse] = {}
        self.outages: list[Excuse] = []
        self.answer: Answer | None = None
        self.sync_answer: Answer | None = None
        self.hold: Hold | None = None
        self.delay = 0.0

    @property
    def excuses(self) -> list[Excuse]:
        return list(self._excuses.values())

    @contextmanager
    def excused(self, extra_seconds: float = 0) -> Iterator[None]:
        """Excuse silence during the block, and while a provider that has backed off finds its way back."""
        key, start = object(), time.monotonic()
        self._excuses[key] = Excuse(start)
        try:
            yield
        finally:
            self._excuses[key] = Excuse(start, time.monotonic() + self._recovery_seconds + extra_seconds)

    @contextmanager
    def provider_divided(self) -> Iterator[None]:
        """Its parts can't tell each other of a cancel. That excuses no silence."""
        start = time.monotonic()
        yield
        self.outages.append(Excuse(start, time.monotonic()))

    @contextmanager
    def down(self) -> Iterator[None]:
        """Open connections are cut and new ones refused."""
        with self.excused(), self._unplugged():
            yield

    def slow(self, seconds: float) -> AbstractContextManager[None]:
        """Requests take effect at once but are answered late, so an impatient provider loses the answer."""
        return self._setting("delay", seconds, extra_seconds=seconds)

    def rate_limited(self, retry_after: int) -> AbstractContextManager[None]:
        answer = Answer(429, '{"error": "too many requests"}', retry_after=retry_after)
        return self._setting("answer", answer, extra_seconds=retry_after)

    def failing(self, status: int = 503) -> AbstractContextManager[None]:
        return self._setting("answer", Answer.of(status, error="server error"))

    def html(self, status: int = 200) -> AbstractContextManager[None]:
        """A page, as a captive portal or a proxy gives."""
        return self._setting("answer", Answer(status, PORTAL_PAGE, "text/html"))

    def refusing_syncs(self, status: int, body: str) -> AbstractContextManager[None]:
        return self._setting("sync_answer", Answer(status, body))

    @contextmanager
    def holding_syncs(self) -> Iterator[Hold]:
        hold = Hold()
        with self._setting("hold", hold):
            try:
                yield hold
            finally:
                hold.release()

    @contextmanager
    def _setting(self, name: str, value: object, extra_seconds: float = 0) -> Iterator[None]:
        before = getattr(self, name)
        with self.excused(extra_seconds):
            setattr(self, name, value)
            try:
                yield
            finally:
                setattr(self, name, before)
