"""The board: the one truth about order, ownership, progress and cancellation."""

from roadie.board.board import Board
from roadie.board.overview import FailedJob, Overview, Work
from roadie.board.records import Contender, Ending, JobStatus, Lease, Link, Standing, Sweep, Turn
from roadie.board.waiting import WaitingNews

__all__ = [
    "Board",
    "Contender",
    "Ending",
    "FailedJob",
    "JobStatus",
    "Lease",
    "Link",
    "Overview",
    "Standing",
    "Sweep",
    "Turn",
    "WaitingNews",
    "Work",
]
