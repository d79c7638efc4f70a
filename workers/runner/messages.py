"""What a slot and its runner say to each other, and what a function has at hand in the runner."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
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


News = Transferred | Converted | Phase


@dataclass(frozen=True)
class Reply:
    value: Any = None
    failure: Failure | None = None
    spent: bool = False
    """Something of the call is still running, so the runner must be replaced."""


@dataclass(frozen=True, eq=False)
class Toolbox:
    ytdlp_args: str
    gate: threading.Event
    """Set while the work may go on."""
    tell: Callable[[News], None]
    stall_seconds: float
