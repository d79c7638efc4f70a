"""What a slot and its runner say to each other, and what a function has at hand in the runner."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from subprocess import Popen
from typing import Any

from roadie.model.failures import Failure
from roadie.model.jobs import Phase


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass(frozen=True)
class Gate:
    """Pauses or resumes the download or conversion under way."""

    is_open: bool


@dataclass(frozen=True)
class Transferred:
    """Across all the streams of a download."""

    done_bytes: int
    total_bytes: int | None
    finished: bool = False


@dataclass(frozen=True)
class Converted:
    percent: int


News = Transferred | Converted | Phase | None
"""None only shows that the work goes on."""


@dataclass(frozen=True)
class Reply:
    value: Any = None
    failure: Failure | None = None
    spent: bool = False
    """Something of the call is still running, so the runner must be replaced."""


class Brake:
    """Holds the runner's work, and the programs that it has started, while more urgent work goes first.

    The runner stops them itself, since one that was stopped too could not end them if its worker died.
    """

    def __init__(self) -> None:
        self.is_off = threading.Event()
        self.is_off.set()
        self._programs: set[Popen[bytes]] = set()
        self._lock = threading.Lock()

    def follow(self, gate: Gate) -> None:
        with self._lock:
            (self.is_off.set if gate.is_open else self.is_off.clear)()
            for program in self._programs:
                program.send_signal(signal.SIGCONT if gate.is_open else signal.SIGSTOP)

    @contextmanager
    def holding(self, program: Popen[bytes]) -> Iterator[None]:
        with self._lock:
            self._programs.add(program)
            if not self.is_off.is_set():
                program.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            with self._lock:
                self._programs.remove(program)


BRAKE = Brake()


@dataclass(frozen=True)
class Toolbox:
    ytdlp_args: str
    tell: Callable[[News], None]
    stall_seconds: float
