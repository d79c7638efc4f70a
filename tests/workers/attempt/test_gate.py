from hypothesis import given
from hypothesis import strategies as st

from roadie.board import Contender, Demand, Standing
from roadie.model.jobs import PRELOAD_RANK
from workers.attempt.gate import Pace, may_transfer, must_give_up_slot


def standing(*running, limit=1, next_rank=None, waited=1):
    """Each of `running` is (rank, link[, silent seconds]), and is named for its place in the list."""
    contenders = [Contender(str(at), it[0], at, it[1], it[2] if it[2:] else 0) for at, it in enumerate(running)]
    return Standing(
        running=tuple(contenders), next_rank=next_rank, next_waited_seconds=waited, max_transfers=limit, usual_rate=0
    )


def names(decide, board):
    return [it.work for it in board.running if decide(it.work, board)]


@given(
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from([Demand.WAITING, Demand.TRANSFERRING]))), st.integers(1, 4)
)
def test_the_link_goes_to_the_lowest_positions(running, limit):
    board = standing(*running, limit=limit)
    in_order = sorted(range(len(running)), key=lambda at: running[at][0])
    assert set(names(may_transfer, board)) == {str(at) for at in in_order[:limit]}


def test_nobody_starts_just_ahead_of_a_leader_that_is_preparing_but_a_transfer_goes_on():
    assert not may_transfer("1", standing((1, Demand.PREPARING), (2, Demand.WAITING)))
    assert may_transfer("1", standing((1, Demand.PREPARING), (2, Demand.TRANSFERRING)))


def test_a_leader_that_is_finished_lagging_delayed_or_dead_holds_up_nobody():
    for leader in ((1, Demand.FINISHED), (1, Demand.LAGGING), (1, Demand.DELAYED), (1, Demand.TRANSFERRING, 3)):
        assert may_transfer("1", standing(leader, (2, Demand.WAITING)))


def test_only_the_least_urgent_gives_up_its_slot():
    running = (1, Demand.TRANSFERRING), (5, Demand.WAITING), (7, Demand.WAITING), (9, Demand.TRANSFERRING)
    assert names(must_give_up_slot, standing(*running, next_rank=2)) == ["2"]
    assert names(must_give_up_slot, standing(*running, next_rank=8)) == []
    assert names(must_give_up_slot, standing(*running, next_rank=2, waited=0.01)) == []


def test_a_preload_gives_up_its_slot_in_mid_download_but_not_to_another_preload():
    assert must_give_up_slot("0", standing((PRELOAD_RANK, Demand.TRANSFERRING), next_rank=99))
    assert not must_give_up_slot("0", standing((PRELOAD_RANK, Demand.TRANSFERRING), next_rank=PRELOAD_RANK))


def test_a_preload_that_has_its_bytes_is_the_last_to_make_way():
    finished = (PRELOAD_RANK, Demand.FINISHED)
    assert names(must_give_up_slot, standing((PRELOAD_RANK, Demand.TRANSFERRING), finished, next_rank=1, waited=5)) == [
        "0"
    ]
    assert [must_give_up_slot("0", standing(finished, next_rank=1, waited=it)) for it in (0.5, 5)] == [False, True]


def test_crawling_is_judged_against_the_links_usual_rate_and_only_after_a_while():
    pace = Pace()
    for tenth in range(15):
        pace.note(tenth / 10, tenth * 50_000)
    assert not pace.is_crawling(usual_rate=10_000_000)
    pace.note(3, 1_500_000)
    assert pace.is_crawling(usual_rate=10_000_000)
    assert not pace.is_crawling(usual_rate=600_000)
