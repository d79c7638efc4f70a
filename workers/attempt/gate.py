"""Who may use the connection and who must give up a slot. All see the same board, and so the same answers."""

from collections import deque

from roadie.board import Contender, Demand, Standing
from roadie.model.jobs import PRELOAD_RANK

# A holder that hasn't renewed for this long is dead or frozen, though its lease has yet to run out.
_ABSENT_SECONDS = 1.5
# A free slot takes new work within milliseconds. Work that has waited this long has found none.
_NO_FREE_SLOT_SECONDS = 0.15
# Enough to verify and publish a song, though not to encode one.
_FINISHING_SECONDS = 1
# After this long, a leader that is still preparing holds up nobody.
SLOW_PREPARATION_SECONDS = 3

_PACE_SECONDS = 2
_CRAWLING_BYTES_PER_SECOND = 100_000
_CRAWLING_SHARE_OF_USUAL = 0.1


def may_transfer(work: str, standing: Standing) -> bool:
    """Whether fewer than the allowed number of more urgent fetches need the connection."""
    me = _find(work, standing)
    in_the_way = {Demand.WAITING, Demand.TRANSFERRING}
    ahead = 0
    if me.demand not in (Demand.TRANSFERRING, Demand.LAGGING):
        # Don't start just ahead of more urgent work. Once started, use the connection until that work is ready.
        in_the_way.add(Demand.PREPARING)
        ahead += _is_outranked_by_queue(me, standing)
    ahead += sum(_place(other) < _place(me) and other.demand in in_the_way for other in _present(standing))
    return ahead < standing.max_transfers


def must_give_up_slot(work: str, standing: Standing) -> bool:
    """Whether more urgent work has no slot, and this is the least urgent of those that can make way."""
    me = _find(work, standing)
    if not _is_outranked_by_queue(me, standing) or standing.next_waited_seconds < _NO_FREE_SLOT_SECONDS:
        return False
    able = [it for it in _present(standing) if _can_make_way(it, standing.next_waited_seconds)]
    return me == max(able, key=lambda it: (it.demand is not Demand.FINISHED, _place(it)), default=None)


def _can_make_way(contender: Contender, waited_seconds: float) -> bool:
    """A party's fetch makes way only while it has nothing to lose. A preload with all its bytes gets a moment."""
    if contender.rank < PRELOAD_RANK:
        return contender.demand is Demand.WAITING
    return contender.demand is not Demand.FINISHED or waited_seconds > _FINISHING_SECONDS


def _is_outranked_by_queue(me: Contender, standing: Standing) -> bool:
    return standing.next_rank is not None and standing.next_rank < me.rank


def _find(work: str, standing: Standing) -> Contender:
    return next(contender for contender in standing.running if contender.work == work)


def _present(standing: Standing) -> list[Contender]:
    return [contender for contender in standing.running if contender.silent_seconds < _ABSENT_SECONDS]


def _place(contender: Contender) -> tuple[float, int]:
    return contender.rank, contender.sequence


class Pace:
    """How fast a transfer has been going since it last got the connection."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def reset(self) -> None:
        self._samples.clear()

    def note(self, now: float, done_bytes: int) -> None:
        self._samples.append((now, done_bytes))
        while len(self._samples) > 2 and now - self._samples[1][0] >= _PACE_SECONDS:
            self._samples.popleft()

    def rate(self, over_seconds: float = _PACE_SECONDS) -> float | None:
        """Bytes a second, or None if it is too early to say."""
        if not self._samples:
            return None
        (then, bytes_then), (now, bytes_now) = self._samples[0], self._samples[-1]
        return (bytes_now - bytes_then) / (now - then) if now - then >= over_seconds else None

    def is_crawling(self, usual_rate: float) -> bool:
        rate = self.rate()
        return rate is not None and rate < max(_CRAWLING_BYTES_PER_SECOND, usual_rate * _CRAWLING_SHARE_OF_USUAL)
