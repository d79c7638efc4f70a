from hypothesis import given
from hypothesis import strategies as st

from roadie.board.records import Contender, Demand, Standing, Waiting
from roadie.model.purposes import FETCH, PREFETCH, PRELOAD, PREVIEW, SCAN, SEARCH, URGENT_REPAIR, Kind, Pool, Tier
from workers.attempt.gate import Verdict, verdict
from workers.attempt.heartbeat import Speed


def purpose_and_position(place):
    """A number stands for a singer's fetch at that position."""
    return (FETCH, place) if isinstance(place, int) else (place, 0)


def contender(at, place, demand, silent=0, machine="here"):
    purpose, position = purpose_and_position(place)
    fields = {"machine": machine, "silent_seconds": silent, "could_take_next": purpose.pool is Pool.FETCH}
    fields |= {"purpose": purpose, "tier": purpose.tier, "position": position}
    return Contender(work=str(at), sequence=at, demand=demand, **fields)


def standing(*running, limit=1, queued=None, waited=1, rest=False):
    """Each of `running` is (place, demand[, silent seconds[, machine]]), and is named for its index in the list."""
    contenders, waiting = tuple(contender(at, *it) for at, it in enumerate(running)), None
    if queued is not None:
        purpose, position = purpose_and_position(queued)
        waiting = Waiting(purpose.tier, position, waited)
    return Standing(running=contenders, next=waiting, previews_rest=rest, max_transfers=limit, usual_rate=0)


def may_run(work, board):
    return verdict(work, board, conversions_at_once=1) is Verdict.RUN


def must_give_up_slot(work, board):
    return verdict(work, board, conversions_at_once=1) is Verdict.GIVE_UP


def names(decide, board):
    return [it.work for it in board.running if decide(it.work, board)]


@given(
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from([Demand.WAITING, Demand.TRANSFERRING]))), st.integers(1, 4)
)
def test_the_link_goes_to_the_lowest_positions(running, limit):
    board = standing(*running, limit=limit)
    in_order = sorted(range(len(running)), key=lambda at: running[at][0])
    assert set(names(may_run, board)) == {str(at) for at in in_order[:limit]}


PLACES = st.sampled_from([1, 2, 3, SEARCH, PREVIEW, URGENT_REPAIR, PRELOAD, SCAN, PREFETCH])


@given(st.lists(st.tuples(PLACES, st.sampled_from([Demand.WAITING, Demand.TRANSFERRING])), max_size=8), st.booleans())
def test_one_order_rules_the_link_across_kinds(running, rest):
    board = standing(*(it for it in running if it[0] != SEARCH), (SEARCH, Demand.PREPARING), rest=rest)
    wanting = sorted(board.running[:-1], key=lambda it: (it.tier, it.position))
    allowed = [it for it in wanting if may_run(it.work, board)]
    assert allowed[:1] == wanting[:1]
    assert all(it.purpose.kind is Kind.PREVIEW for it in allowed[1:])
    if wanting and wanting[0].tier < Tier.PREVIEW:
        previews = [it for it in wanting if it.purpose.kind is Kind.PREVIEW]
        under_way = [it for it in previews if it.demand is Demand.TRANSFERRING]
        assert allowed[1:] == (under_way if under_way or rest else previews[:1])


def test_each_machines_processor_goes_to_its_most_urgent_conversion():
    places = (PRELOAD, 4, 2, PREVIEW)
    board = standing(*((it, Demand.COMPUTING) for it in places), (9, Demand.COMPUTING, 0, "there"), (1, Demand.WAITING))
    assert [may_run(str(at), board) for at in range(5)] == [False, False, True, True, True]
    assert may_run("1", standing((1, Demand.COMPUTING), (2, Demand.WAITING)))


def test_nobody_starts_just_ahead_of_a_leader_that_is_preparing_but_a_transfer_goes_on():
    assert not may_run("1", standing((1, Demand.PREPARING), (2, Demand.WAITING)))
    assert may_run("1", standing((1, Demand.PREPARING), (2, Demand.TRANSFERRING)))


def test_a_leader_that_is_finished_lagging_delayed_or_dead_holds_up_nobody():
    for leader in ((1, Demand.FINISHING), (1, Demand.LAGGING), (1, Demand.DELAYED), (1, Demand.TRANSFERRING, 3)):
        assert may_run("1", standing(leader, (2, Demand.WAITING)))


def test_a_preload_waits_even_for_a_partys_fetch_that_lags():
    assert not may_run("1", standing((1, Demand.LAGGING), (PRELOAD, Demand.WAITING)))
    assert may_run("1", standing((PRELOAD, Demand.LAGGING), (PRELOAD, Demand.WAITING)))


def test_only_the_least_urgent_gives_up_its_slot():
    running = (1, Demand.TRANSFERRING), (5, Demand.WAITING), (7, Demand.WAITING), (9, Demand.TRANSFERRING)
    assert names(must_give_up_slot, standing(*running, queued=2)) == ["2"]
    assert names(must_give_up_slot, standing(*running, queued=8)) == ["3"]
    assert names(must_give_up_slot, standing(*running, queued=9)) == []
    assert names(must_give_up_slot, standing(*running, queued=2, waited=0.01)) == []


def test_a_preload_gives_up_its_slot_in_mid_download_but_not_to_another_preload():
    assert must_give_up_slot("0", standing((PRELOAD, Demand.TRANSFERRING), queued=99))
    assert not must_give_up_slot("0", standing((PRELOAD, Demand.TRANSFERRING), queued=PRELOAD))


def test_a_preload_that_has_its_bytes_is_the_last_to_make_way():
    finished = (PRELOAD, Demand.FINISHING)
    assert names(must_give_up_slot, standing((PRELOAD, Demand.TRANSFERRING), finished, queued=1, waited=5)) == ["0"]
    assert [must_give_up_slot("0", standing(finished, queued=1, waited=it)) for it in (0.5, 5)] == [False, True]


def test_crawling_is_judged_against_the_links_usual_rate_and_only_after_a_while():
    pace = Speed()
    for tenth in range(15):
        pace.note(tenth / 10, tenth * 50_000)
    assert not pace.is_crawling(usual_rate=10_000_000)
    pace.note(3, 1_500_000)
    assert pace.is_crawling(usual_rate=10_000_000)
    assert not pace.is_crawling(usual_rate=600_000)


def test_a_prefetch_encodes_only_while_its_machine_has_nothing_else_to_do():
    prefetch = (PREFETCH, Demand.FINISHING)
    assert names(may_run, standing(prefetch, (SEARCH, Demand.PREPARING), (4, Demand.FINISHING))) == ["1", "2"]
    assert may_run("0", standing(prefetch, (1, Demand.COMPUTING, 0, "there")))


def test_a_preload_encodes_unless_a_singers_song_has_the_processor():
    preload = (PRELOAD, Demand.FINISHING)
    others = (Demand.TRANSFERRING, Demand.COMPUTING, Demand.FINISHING)
    assert [may_run("0", standing(preload, (1, it))) for it in others] == [True, False, False]


def test_a_prefetch_that_is_encoding_is_the_first_to_give_up_its_slot():
    board = standing((PRELOAD, Demand.TRANSFERRING), (PREFETCH, Demand.FINISHING), queued=1, waited=0.2)
    assert names(must_give_up_slot, board) == ["1"]


def test_a_guess_has_the_link_only_to_itself_however_many_may_transfer():
    for demand in (Demand.WAITING, Demand.TRANSFERRING):
        assert not may_run("1", standing((0, Demand.TRANSFERRING), (PREFETCH, demand), limit=4))
