"""What a function has at hand inside the runner."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from workers.runner.messages import News


@dataclass(frozen=True, eq=False)
class Toolbox:
    ytdlp_args: str
    gate: threading.Event
    """Set while the work may go on."""
    tell: Callable[[News], None]
    stall_seconds: float
