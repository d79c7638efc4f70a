"""The board: the one truth about order, ownership, progress and cancellation."""

from roadie.board.board import Board
from roadie.board.events import JobState, News
from roadie.board.records import (
    Contender,
    Demand,
    Ending,
    FailedJob,
    JobStatus,
    Lease,
    Overview,
    Standing,
    Sweep,
    Turn,
    Work,
)

__all__ = [
    "Board",
    "Contender",
    "Demand",
    "Ending",
    "FailedJob",
    "JobState",
    "JobStatus",
    "Lease",
    "News",
    "Overview",
    "Standing",
    "Sweep",
    "Turn",
    "Work",
]
