"""The board: the one truth about order, ownership, progress and cancellation."""

from roadie.board.board import Board
from roadie.board.news import JobState, News
from roadie.board.overview import FailedJob, Overview, Work
from roadie.board.records import Contender, Demand, Ending, JobStatus, Lease, Standing, Sweep, Turn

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
