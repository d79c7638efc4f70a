"""The one way that a job is reported on, whoever holds it.

The board hands out turns, so that reports never overlap or crowd each other.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import structlog
from redis import RedisError

from roadie.base.connection import despite_outages
from roadie.base.waiting import backoff, wait_for
from roadie.board.board import Board
from roadie.board.records import Lease, Turn
from roadie.letsdj.client import ANSWER_SECONDS, CONNECT_SECONDS, LetsDj, LetsDjError, Refused
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import BARE, Outcome, next_report
from roadie.settings.groups import Timings

log = structlog.get_logger()

# How long an outcome waits for a report in flight before it is left to the poller.
_TURN_WAIT_SECONDS = 1
_LONGEST_OUTAGE_SECONDS = 60


class Reporter:
    def __init__(self, board: Board, letsdj: LetsDj, timings: Timings) -> None:
        self._board = board
        self._letsdj = letsdj
        self._timings = timings
        self._unwanted: set[str] = set()
        self._cut_short: set[str] = set()
        self._speakers: dict[str, int] = {}

    def report(self, job_id: str, lease: Lease | None = None) -> bool:
        """Send the job's outcome if it has one, or else `working` if that is due. True if there was a turn."""
        self.catch_up()
        with self._speaking_for(job_id) as is_sole_speaker:
            try:
                return is_sole_speaker and self._take_turn_and_send(job_id, lease)
            except RedisError:
                self._cut_short.add(job_id)
                raise

    def deliver(self, job_id: str) -> None:
        """Send a stored outcome at once. Whatever goes wrong here, the poller sends it later."""
        with suppress(RedisError):
            _despite_outage(lambda: self._report_in_turn(job_id))

    def report_without_board(self, job_id: str) -> None:
        """Keep a job alive while Redis is away. Raises LetsDjError."""
        if job_id not in self._unwanted and not self._letsdj.report(job_id, BARE, self._send_by()):
            self._note_cancellation(job_id)

    def catch_up(self) -> None:
        """Tell the board what an outage kept from it: cancellations, which are said only once, and turns left open."""
        if unwanted := set(self._unwanted):
            self._board.cancel(unwanted)
            self._unwanted -= unwanted
        for job_id in set(self._cut_short):
            with self._speaking_for(job_id) as is_sole_speaker:
                if is_sole_speaker:
                    self._board.drop_turn(job_id)
                    self._cut_short.discard(job_id)

    @contextmanager
    def _speaking_for(self, job_id: str) -> Iterator[bool]:
        """The board tells processes apart, but not their threads."""
        is_sole_speaker = self._speakers.setdefault(job_id, threading.get_ident()) == threading.get_ident()
        try:
            yield is_sole_speaker
        finally:
            if is_sole_speaker:
                del self._speakers[job_id]

    def _take_turn_and_send(self, job_id: str, lease: Lease | None) -> bool:
        send_by = self._send_by()
        turn = self._board.take_turn(job_id, lease, CONNECT_SECONDS + ANSWER_SECONDS)
        if turn is None:
            return False
        if turn.outcome:
            self._send_outcome(turn, turn.outcome, send_by)
        else:
            self._send_working(turn, send_by)
        return True

    def _send_by(self) -> float:
        """Well before a frozen process loses its turn to another."""
        return time.monotonic() + 0.8 * min(self._timings.lease_seconds, ANSWER_SECONDS)

    def _note_cancellation(self, job_id: str) -> None:
        log.info("job cancelled", job=job_id)
        self._unwanted.add(job_id)

    def _report_in_turn(self, job_id: str) -> None:
        wait_for(lambda: self.report(job_id) or not self._board.holds(job_id), _TURN_WAIT_SECONDS, every=0.005)

    def _send_working(self, turn: Turn, send_by: float) -> None:
        report = next_report(turn.told, turn.progress)
        try:
            wanted = self._letsdj.report(turn.job_id, report.body, send_by)
        except LetsDjError:
            self._board.end_turn(turn)
            return
        if wanted:
            self._board.end_turn(turn, told=report.told)
        else:
            self._note_cancellation(turn.job_id)
            self.catch_up()

    def _send_outcome(self, turn: Turn, outcome: Outcome, send_by: float) -> None:
        try:
            self._letsdj.report(turn.job_id, outcome.for_letsdj(), send_by)
        except LetsDjError as error:
            if isinstance(error, Refused) and not error.is_about_token:
                self._end_after_refusal(turn, outcome, error)
            else:
                unit = self._timings.retry_seconds
                self._board.end_turn(turn, resend_in=backoff(turn.sends + 1, first=unit / 2, longest=4 * unit))
        else:
            log.info(f"job {outcome.state}", job=turn.job_id, **({"error": outcome.error} if outcome.error else {}))
            self._close(turn)

    def _end_after_refusal(self, turn: Turn, outcome: Outcome, refusal: Refused) -> None:
        """Left without an outcome, the job would be handed out and done again every minute."""
        if outcome.state == "failed":
            self._close(turn)
        else:
            failure = Failure(Cause.INTERNAL, f"lets.dj refused the provider's answer (status {refusal.status}).")
            self._send_outcome(turn, Outcome.failed(failure), self._send_by())

    def _close(self, turn: Turn) -> None:
        """Keep trying through an outage: a job left open would have its outcome sent twice."""
        _despite_outage(lambda: self._board.close(turn.job_id))


def _despite_outage(call: Callable[[], None]) -> None:
    despite_outages(call, lambda: time.sleep(0.1), _LONGEST_OUTAGE_SECONDS)
