"""The board: the one truth about order, ownership, progress and cancellation."""

from roadie.board.board import Board
from roadie.board.news import JobState, News
from roadie.board.overview import FailedJob, Overview, Work
from roadie.board.records import Contender, Ending, JobStatus, Lease, Link, Standing, Sweep, Turn

__all__ = [
    "Board",
    "Contender",
    "Ending",
    "FailedJob",
    "JobState",
    "JobStatus",
    "Lease",
    "Link",
    "News",
    "Overview",
    "Standing",
    "Sweep",
    "Turn",
    "Work",
]
