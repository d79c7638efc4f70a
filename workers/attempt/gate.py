"""Whether running work goes on, pauses or gives up its slot.

One order rules the link, the processor and the slots. All workers see the same board, and so reach the same answers.
"""

from enum import Enum, auto

from roadie.board.records import Contender, Demand, Standing, Waiting
from roadie.model.purposes import Kind, Tier

# A holder that hasn't renewed for this long is dead or frozen, though its lease has yet to run out.
_ABSENT_SECONDS = 1.5
# A free slot takes new work within milliseconds. Work that has waited this long has found none.
_NO_FREE_SLOT_SECONDS = 0.15
# Enough to verify and publish a song.
_FINISHING_SECONDS = 1
# After this long, a leader that is still preparing holds up nobody.
SLOW_PREPARATION_SECONDS = 3

_ON_THE_LINK = (Demand.TRANSFERRING, Demand.LAGGING)
_AT_THE_PROCESSOR = (Demand.COMPUTING, Demand.FINISHING)
_NEARLY_DONE = (Demand.FINISHING, Demand.SYNCING)


class Verdict(Enum):
    RUN = auto()
    PAUSE = auto()
    GIVE_UP = auto()


def verdict(work: str, standing: Standing, conversions_at_once: int) -> Verdict:
    me = next(contender for contender in standing.running if contender.work == work)
    present = [contender for contender in standing.running if contender.silent_seconds < _ABSENT_SECONDS]
    ahead = [other for other in present if _place(other) < _place(me)]
    if _must_give_up_slot(me, present, standing):
        return Verdict.GIVE_UP
    if me.demand in (Demand.WAITING, *_ON_THE_LINK):
        may_run = _may_transfer(me, ahead, standing) or _may_slip_in(me, present, standing)
    else:
        may_run = _may_compute(me, [other for other in ahead if other.machine == me.machine], conversions_at_once)
    return Verdict.RUN if may_run else Verdict.PAUSE


def _may_transfer(me: Contender, ahead: list[Contender], standing: Standing) -> bool:
    """Whether fewer than the allowed number of more urgent works need the link. A search is too small to count."""
    is_song, in_the_way, count = me.purpose.kind is Kind.FETCH, {Demand.WAITING, Demand.TRANSFERRING}, 0
    if me.demand is Demand.WAITING:
        # Don't start just ahead of more urgent work. Once started, use the link until that work is ready.
        in_the_way.add(Demand.PREPARING)
        count += is_song and _outranks(standing.next, me)
    # Previews are short, and share the link with each other.
    kinds = {Kind.FETCH, Kind.PREVIEW} if is_song else {Kind.FETCH}
    for other in ahead:
        # The whole line may be slow, so work that can wait takes nothing from a singer's song that lags.
        is_spared = other.demand is Demand.LAGGING and me.tier.is_background and not other.tier.is_background
        count += other.purpose.kind in kinds and (other.demand in in_the_way or is_spared)
    return count < (1 if me.purpose.is_speculative else standing.max_transfers)


def _may_slip_in(me: Contender, present: list[Contender], standing: Standing) -> bool:
    """So that previews don't starve, one at a time goes beside the fetches. The board then makes them rest."""
    previews = [it for it in present if it.purpose.kind is Kind.PREVIEW]
    if me.demand in _ON_THE_LINK:
        return me in previews
    turns = sorted((it for it in previews if it.demand is Demand.WAITING), key=_place)
    is_taken = any(it.demand is Demand.TRANSFERRING for it in previews)
    return turns[:1] == [me] and not is_taken and not standing.previews_rest


def _may_compute(me: Contender, ahead_here: list[Contender], most_at_once: int) -> bool:
    """A guess stands still beside any work. What is short, and has someone waiting for it, is never held up."""
    if me.purpose.is_speculative:
        return not ahead_here
    if me.purpose.kind is Kind.PREVIEW or (me.demand is not Demand.COMPUTING and not me.tier.is_background):
        return True
    return sum(other.demand in _AT_THE_PROCESSOR for other in ahead_here) < most_at_once


def _must_give_up_slot(me: Contender, present: list[Contender], standing: Standing) -> bool:
    """Whether more urgent work has no slot, and this loses least of those that it outranks."""
    if standing.removal_waits and me.tier.is_background and me.demand not in _NEARLY_DONE:
        return True
    if not (waiting := standing.next) or waiting.seconds < _NO_FREE_SLOT_SECONDS:
        return False
    outranked = [it for it in present if it.could_take_next and _outranks(waiting, it)]
    return me is max(outranked, key=_dispensability, default=None) and _can_make_way(me, waiting)


def _dispensability(contender: Contender) -> tuple[object, ...]:
    """A singer's song that has bytes goes after one that has none, and work that is nearly done goes last."""
    is_background = contender.tier.is_background
    has_nothing = contender.demand in (Demand.PREPARING, Demand.WAITING)
    is_nearly_done = contender.demand in _NEARLY_DONE and not contender.purpose.is_speculative
    return is_background, not is_nearly_done, has_nothing and not is_background, _place(contender)


def _can_make_way(contender: Contender, waiting: Waiting) -> bool:
    if contender.demand in _NEARLY_DONE:
        if contender.purpose.is_speculative:  # It stands still beside other work, so it would not finish.
            return waiting.tier < contender.tier
        return contender.tier.is_background and waiting.seconds > _FINISHING_SECONDS
    # An extraction is left to end, since it is remembered.
    is_extracting = contender.demand in (Demand.PREPARING, Demand.DELAYED)
    return contender.tier.is_background or (contender.purpose.kind is Kind.FETCH and not is_extracting)


def _outranks(waiting: Waiting | None, contender: Contender) -> bool:
    return waiting is not None and (waiting.tier, waiting.position) < (contender.tier, contender.position)


def _place(contender: Contender) -> tuple[Tier, float, int]:
    return contender.tier, contender.position, contender.sequence
