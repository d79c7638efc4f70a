"""Who may use the link or the processor, and who must give up a slot.

One order decides all three, across every kind of work. All see the same board, and so the same answers.
"""

from roadie.board import Contender, Demand, Standing
from roadie.model.jobs import LAST_PARTY_RANK, PREFETCH_RANK, PRELOAD_RANK, Kind

# A holder that hasn't renewed for this long is dead or frozen, though its lease has yet to run out.
_ABSENT_SECONDS = 1.5
# A free slot takes new work within milliseconds. Work that has waited this long has found none.
_NO_FREE_SLOT_SECONDS = 0.15
# Enough to verify and publish a song, though not to encode one.
_FINISHING_SECONDS = 1
# After this long, a leader that is still preparing holds up nobody.
SLOW_PREPARATION_SECONDS = 3

_ON_THE_LINK = (Demand.TRANSFERRING, Demand.LAGGING)
_AT_THE_PROCESSOR = (Demand.COMPUTING, Demand.FINISHED)


def may_transfer(work: str, standing: Standing) -> bool:
    """Whether fewer than the allowed number of more urgent works need the link. A search is too small to count."""
    me = _find(work, standing)
    in_the_way = {Demand.WAITING, Demand.TRANSFERRING}
    ahead = 0
    if me.demand not in _ON_THE_LINK:
        # Don't start just ahead of more urgent work. Once started, use the link until that work is ready.
        in_the_way.add(Demand.PREPARING)
        ahead += me.kind is Kind.FETCH and _is_outranked_by_queue(me, standing)
    # Previews are short, and share the link with each other.
    kinds = {Kind.FETCH, Kind.PREVIEW} if me.kind is Kind.FETCH else {Kind.FETCH}
    for other in _ahead_of(me, standing):
        # The whole line may be slow, so work that can wait takes nothing from a singer's song that lags.
        is_spared = other.demand is Demand.LAGGING and other.rank < PRELOAD_RANK <= me.rank
        ahead += other.kind in kinds and (other.demand in in_the_way or is_spared)
    return ahead < standing.max_transfers or (me.kind is Kind.PREVIEW and _may_slip_in(me, standing))


def _may_slip_in(me: Contender, standing: Standing) -> bool:
    """So that previews don't starve, one at a time goes beside the fetches. The board then makes them rest."""
    if me.demand in _ON_THE_LINK:
        return True
    previews = [it for it in _present(standing) if it.kind is Kind.PREVIEW]
    turns = sorted((it for it in previews if it.demand is Demand.WAITING), key=_place)
    is_taken = any(it.demand is Demand.TRANSFERRING for it in previews)
    return turns[:1] == [me] and not is_taken and not standing.previews_rest


def may_compute(work: str, standing: Standing, most_at_once: int) -> bool:
    """Whether few enough more urgent works need this machine's processor. A preview is too short to hold up."""
    me = _find(work, standing)
    ahead = sum(other.demand is Demand.COMPUTING and other.host == me.host for other in _ahead_of(me, standing))
    return me.kind is Kind.PREVIEW or ahead < most_at_once


def may_finish(work: str, standing: Standing) -> bool:
    """Whether a download's encoding may go on. A preload's waits for a singer's, and a prefetch's for any work."""
    me = _find(work, standing)
    here = [other for other in _ahead_of(me, standing) if other.host == me.host]
    if me.rank >= PREFETCH_RANK:
        return not here
    return me.rank < PRELOAD_RANK or not any(
        it.rank <= LAST_PARTY_RANK and it.demand in _AT_THE_PROCESSOR for it in here
    )


def must_give_up_slot(work: str, standing: Standing) -> bool:
    """Whether more urgent work has no slot, and this loses least of those that it outranks."""
    if standing.next_waited_seconds < _NO_FREE_SLOT_SECONDS:
        return False
    outranked = [it for it in _present(standing) if it.could_take_next and _is_outranked_by_queue(it, standing)]
    loser = max(outranked, key=_dispensability, default=None)
    return loser is not None and loser.work == work and _can_make_way(loser, standing.next_waited_seconds)


def _dispensability(contender: Contender) -> tuple[object, ...]:
    """A party's fetch that has bytes goes after one that has none, and work that is nearly done goes last."""
    is_the_partys = contender.rank < PRELOAD_RANK
    has_nothing = contender.demand in (Demand.PREPARING, Demand.WAITING)
    return not is_the_partys, not _is_nearly_done(contender), is_the_partys and has_nothing, _place(contender)


def _can_make_way(contender: Contender, waited_seconds: float) -> bool:
    if contender.rank >= PRELOAD_RANK:
        return not _is_nearly_done(contender) or waited_seconds > _FINISHING_SECONDS
    # An extraction is left to end, since it is remembered.
    return contender.kind is Kind.FETCH and contender.demand not in (Demand.PREPARING, Demand.DELAYED, Demand.FINISHED)


def _is_nearly_done(contender: Contender) -> bool:
    """A prefetch never is, since it stands still beside other work."""
    return contender.demand is Demand.FINISHED and contender.rank < PREFETCH_RANK


def _is_outranked_by_queue(me: Contender, standing: Standing) -> bool:
    return standing.next_rank is not None and standing.next_rank < me.rank


def _find(work: str, standing: Standing) -> Contender:
    return next(contender for contender in standing.running if contender.work == work)


def _present(standing: Standing) -> list[Contender]:
    return [contender for contender in standing.running if contender.silent_seconds < _ABSENT_SECONDS]


def _ahead_of(me: Contender, standing: Standing) -> list[Contender]:
    return [other for other in _present(standing) if _place(other) < _place(me)]


def _place(contender: Contender) -> tuple[float, int]:
    return contender.rank, contender.sequence
