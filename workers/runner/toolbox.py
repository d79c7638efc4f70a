"""What a function has at hand inside the runner."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roadie.model.jobs import Phase
from workers.runner.messages import Transferred

if TYPE_CHECKING:
    from workers.sources.youtube.ytdlp import Ytdlp


@dataclass(frozen=True)
class Toolbox:
    ytdlp: "Ytdlp"
    gate: threading.Event
    """Set while the download may use the link."""
    tell: Callable[[Transferred | Phase], None]
    stall_seconds: float
