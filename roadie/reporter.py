"""The one way that a job is reported on, whoever holds it.

The board hands out turns, so that reports never overlap or crowd each other, and `reports` picks the words.
"""

import time
from contextlib import suppress

import structlog
from redis import RedisError

from roadie.backoff import backoff
from roadie.board import Board, Lease, Turn
from roadie.jobs import Outcome
from roadie.letsdj import LetsDj, LetsDjError, Refused
from roadie.reports import BARE, next_report
from roadie.settings import Timings

log = structlog.get_logger()

# A turn that took longer to arrive may belong to a process that was frozen meanwhile.
_FRESH_TURN_SECONDS = 1.5
# How long an outcome waits for a report in flight before it is left to the poller.
_TURN_WAIT_SECONDS = 1


class Reporter:
    def __init__(self, board: Board, letsdj: LetsDj, timings: Timings) -> None:
        self._board = board
        self._letsdj = letsdj
        self._timings = timings

    def report(self, job_id: str, lease: Lease | None = None) -> bool:
        """Send the job's outcome if it has one, or else `working` if that is due. True if there was a turn."""
        asked_at = time.monotonic()
        turn = self._board.take_turn(job_id, lease)
        if turn is None:
            return False
        if time.monotonic() - asked_at > _FRESH_TURN_SECONDS:
            self._board.end_turn(turn)
        elif turn.outcome:
            self._send_outcome(turn, turn.outcome)
        else:
            self._send_working(turn)
        return True

    def deliver(self, job_id: str) -> None:
        """Send a stored outcome at once. Whatever goes wrong here, the poller sends it later."""
        give_up_at = time.monotonic() + _TURN_WAIT_SECONDS
        with suppress(RedisError):
            while not self.report(job_id) and self._board.holds(job_id) and time.monotonic() < give_up_at:
                time.sleep(0.005)

    def report_without_board(self, job_id: str) -> bool:
        """Keep a job alive while Redis is away. False if lets.dj no longer wants it."""
        try:
            return self._letsdj.report(job_id, BARE)
        except LetsDjError:
            return True

    def _send_working(self, turn: Turn) -> None:
        report = next_report(turn.told, turn.progress)
        try:
            wanted = self._letsdj.report(turn.job_id, report.body)
        except LetsDjError:
            self._board.end_turn(turn)
            return
        if wanted:
            self._board.end_turn(turn, told=report.told)
        else:
            log.info("job cancelled", job=turn.job_id)
            self._board.cancel([turn.job_id])

    def _send_outcome(self, turn: Turn, outcome: Outcome) -> None:
        try:
            self._letsdj.report(turn.job_id, outcome.for_letsdj())
        except Refused as refusal:
            if not refusal.is_about_token:
                self._close(turn)
                return
        except LetsDjError:
            pass
        else:
            log.info(f"job {outcome.state}", job=turn.job_id, **({"error": outcome.error} if outcome.error else {}))
            self._close(turn)
            return
        unit = self._timings.retry_seconds
        self._board.end_turn(turn, resend_in=backoff(turn.sends + 1, first=unit / 2, longest=4 * unit))

    def _close(self, turn: Turn) -> None:
        """Keep trying through an outage: a job left open would have its outcome sent twice."""
        give_up_at = time.monotonic() + 60
        while True:
            try:
                self._board.close(turn.job_id)
                return
            except RedisError:
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.2)
