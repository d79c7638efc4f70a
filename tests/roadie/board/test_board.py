import random
import time
from dataclasses import replace

import pytest

from roadie.base.connection import CLOCK_LEAD, redis_time
from roadie.board.records import Demand
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome, Phase, Progress
from roadie.model.purposes import Pool
from sandbox.cluster import wait_until
from tests.songs import prefetch_of
from tests.support import take
from workers.attempt.gate import Verdict, verdict


def fetch(name, song, position):
    return Job(purposes.FETCH, song.ljust(11, "_"), position, name, 600)


def drain(board, pool=Pool.FETCH):
    return [lease.subject.rstrip("_") for lease in iter(lambda: take(board, pool), None)]


def test_fetches_go_by_position_then_age_and_preloads_last(services):
    positions = [-3, 0, 1, 1.5, 2, 10, 11, 1000, 10**15, 10**15 + 1]
    jobs = [fetch(f"j{place}", f"s{place}", position) for place, position in enumerate(positions)]
    random.Random(1).shuffle(jobs)
    preload = Job(purposes.PRELOAD, "preload____", id="p")
    services.board.add([preload, *jobs, fetch("late", "a", 10**15 + 1)])
    assert drain(services.board) == [*(f"s{place}" for place in range(10)), "a", "preload"]


@pytest.mark.parametrize("purpose", [purposes.SEARCH, purposes.PREVIEW], ids=lambda it: it.name)
def test_searches_and_previews_go_oldest_first(services, purpose):
    subjects = [f"{number:011}" for number in range(12, 0, -1)]
    services.board.add(Job(purpose, subject, id=subject) for subject in subjects)
    assert drain(services.board, purpose.pool) == subjects


def test_work_takes_its_most_urgent_jobs_place(services):
    board = services.board
    takeable = board.add([fetch("1", "a", 9), fetch("2", "b", 5), fetch("3", "a", 1), fetch("4", "b", 0)])
    assert takeable == {Pool.FETCH: 2, Pool.SEARCH: 0, Pool.PREVIEW: 0, Pool.VOICE: 0}
    board.cancel(["4"])
    assert drain(board) == ["a", "b"]


def test_a_job_added_again_is_the_same_job(services):
    board = services.board
    board.add([fetch("1", "a", 1)])
    lease = take(board)
    assert board.add([fetch("1", "a", 1)])[Pool.FETCH] == 0
    assert board.finish(lease, Outcome("done")).to_report == ("1",)
    board.close("1")
    assert board.add([fetch("1", "a", 1)])[Pool.FETCH] == 0


def test_an_ended_lease_can_do_nothing(services):
    board = services.board
    board.add([fetch("1", "a", 1)])
    old = take(board)
    assert board.finish(old, Failure(Cause.URL_REFUSED)).retried
    new = take(board)
    assert board.renew(old, Progress(), Demand.PREPARING) is None
    assert board.take_turn("1", old, 13) is None
    assert board.finish(old, Outcome("done")) is None
    assert board.renew(new, Progress(), Demand.PREPARING).reported_ids == ("1",)


def test_a_singer_does_not_inherit_a_preloads_used_up_tries(services):
    board = services.board
    board.add([Job(purposes.PRELOAD, "a__________", id="p")])
    for _ in range(2):
        board.finish(take(board), Failure(Cause.STALLED))
    board.add([fetch("1", "a", 1)])
    assert board.finish(take(board), Failure(Cause.STALLED)).retried


def test_one_report_at_a_time_and_only_the_outcome_once_there_is_one(services):
    board = services.board
    board.add([fetch("1", "a", 1)])
    lease = take(board)
    working = board.take_turn("1", lease, 13)
    board.finish(lease, Outcome("done"))
    assert board.take_turn("1", None, 13) is None
    board.end_turn(working, told=working.told)
    assert board.take_turn("1", None, 13).outcome == Outcome("done")


def test_links_that_differ_in_case_are_different_searches():
    def work(term):
        return Job(purposes.SEARCH, term).work

    assert work("Diễm XƯA") == work("diễm xưa")
    assert work("youtu.be/abcdefghijk") != work("youtu.be/ABCDEFGHIJK")


def test_tickets_do_not_pile_up_while_a_pool_is_down(services):
    for number in range(100):
        services.submit([fetch(str(number), f"s{number}", number)])
    assert services.redis.llen("roadie:celery:fetch") == 64


def test_work_that_needs_another_song_lends_it_its_place_and_takes_it_along_when_cancelled(services):
    board = services.board
    board.add([Job(purposes.FETCH, "key.up1-a__________", 5, id="key"), fetch("other", "b", 7)])
    board.wait_for(take(board), Job(purposes.FETCH, "a__________"))
    board.add([Job(purposes.FETCH, "key.up1-a__________", 2, id="sooner")])
    board.add([fetch("before", "c", 1), fetch("after", "d", 3)])
    assert [it.subject[0] for it in board.overview().works if it.state == "waiting"] == ["c", "a", "d", "b"]
    board.cancel(["key", "sooner"])
    assert drain(board) == ["c", "d", "b"]


def test_declined_work_goes_to_another_worker_until_all_have_declined(services):
    board = services.board
    board.add([fetch("1", "a", 1), fetch("2", "b", 2)])
    assert board.decline(take(board, host="blind"), ["blind", "other"])
    busy = take(board, host="blind")
    assert busy.subject == "b__________"
    assert board.renew(busy, Progress(), Demand.WAITING).next is None
    assert not board.decline(take(board, host="other"), ["blind", "other"])


def test_prefetches_go_last_one_at_a_time_and_newest_first(services):
    board = services.board
    board.add([replace(prefetch_of("old________"), position=0), prefetch_of("new________"), fetch("1", "a", 1)])
    assert drain(board) == ["a", "new"]


def test_a_prefetch_ends_for_a_newer_one_unless_its_bytes_are_in(services):
    board = services.board
    board.add([replace(prefetch_of("old________"), position=0)])
    old = take(board)
    board.add([prefetch_of("new________")])

    def verdict_while(demand):
        return verdict(old.work, board.renew(old, Progress(), demand), 1)

    wait_until(lambda: verdict_while(Demand.TRANSFERRING) is Verdict.GIVE_UP, "the older one to make way")
    assert verdict_while(Demand.FINISHING) is Verdict.RUN
    board.hand_back(old)
    assert [it.subject for it in board.overview().works] == ["new________"]
    assert take(board).subject == "new________"


def test_the_usual_rate_is_forgotten_when_two_transfers_lag(services):
    board = services.board
    board.add([fetch("1", "a", 1), fetch("2", "b", 2)])
    first, second = (take(board) for _ in range(2))
    assert board.renew(first, Progress(), Demand.LAGGING, rate=25e6).usual_rate == 25e6
    assert board.renew(second, Progress(), Demand.LAGGING).usual_rate == 0


def test_previews_rest_after_sharing_the_link_with_a_fetch(services):
    board = services.board
    board.add([fetch("1", "a", 1), Job(purposes.PREVIEW, "b" * 11)])
    song, preview = take(board), take(board, Pool.PREVIEW)
    rests = []
    for demand in (Demand.PREPARING, Demand.TRANSFERRING):
        board.renew(song, Progress(), demand)
        time.sleep(0.01)
        rests.append(board.renew(preview, Progress(), Demand.TRANSFERRING).previews_rest)
    assert rests == [False, True]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_prefetch_does_not_keep_a_cancelled_fetch_going(services, order):
    board = services.board
    board.add(order([prefetch_of("a__________"), fetch("1", "a", 1)]))
    lease = take(board)
    board.cancel(["1"])
    assert board.renew(lease, Progress(), Demand.TRANSFERRING) is None


def test_a_fetch_after_a_prefetch_that_gave_way_is_a_first_try(services):
    board = services.board
    board.add([prefetch_of("a__________")])
    lease = take(board)
    board.renew(lease, Progress(0, Phase.DOWNLOADING), Demand.TRANSFERRING)
    board.hand_back(lease)
    board.add([fetch("1", "a", 1)])
    assert take(board).restarts == 0


def test_urgent_work_waits_afresh_once_a_slot_has_made_way_for_it(services):
    board = services.board
    board.add([fetch("6", "a", 6), fetch("9", "b", 9)])
    kept, loser = (take(board) for _ in range(2))
    board.add([fetch("1", "c", 1)])
    time.sleep(0.05)
    before = time.monotonic()
    board.hand_back(loser)
    waited = board.renew(kept, Progress(), Demand.TRANSFERRING).next.seconds
    assert waited < time.monotonic() - before + 0.01


def test_a_key_fails_as_its_original_does(services):
    board = services.board
    board.add([Job(purposes.FETCH, "key.up1-a__________", 1, id="key")])
    board.wait_for(take(board), Job(purposes.FETCH, "a__________"))
    board.finish(take(board), Failure(Cause.PRIVATE))
    assert board.follow(["key"])["key"].outcome.cause is Cause.PRIVATE


def test_reports_and_leases_go_on_when_the_clock_is_set_back(services):
    board, redis, hour_ms = services.board, services.redis, 3_600_000
    redis.set(CLOCK_LEAD, hour_ms)  # As if Redis's clock were an hour fast.
    board.add([fetch("1", "a", 1)])
    take(board, host="dead")
    redis.hset("roadie:board:state", "awake_at", int(board.overview().now * 1000))
    before = redis_time(redis)
    redis.delete(CLOCK_LEAD)

    wait_until(lambda: board.take_turn("1", None, 13), "a turn to report", 10)
    assert redis_time(redis) == pytest.approx(before, abs=60)
    wait_until(lambda: board.sweep(polled=True).waiting, "the lease to be taken back", 20)


def test_no_job_times_out_when_the_clock_is_put_right_again(services):
    board, redis, hour_ms = services.board, services.redis, 3_600_000
    board.add([fetch("1", "a", 1)])
    redis.set(CLOCK_LEAD, hour_ms)  # The hour that it had been set back, which it has just made up.
    assert board.sweep(polled=True).due == ()
    assert redis_time(redis) == pytest.approx(time.time(), abs=60)


def test_a_key_and_its_original_may_crash_in_the_same_sweep(services):
    board, redis = services.board, services.redis

    def let_time_pass(key):
        redis.zadd(key, dict.fromkeys(redis.zrange(key, 0, -1), 0))
        board.sweep(polled=True)

    board.add([Job(purposes.FETCH, "key.up1-a__________", 1, id="key")])
    board.wait_for(take(board), Job(purposes.FETCH, "a__________"))
    let_time_pass("roadie:work:resting")
    for _ in range(3):
        assert len(drain(board)) == 2
        let_time_pass("roadie:work:running")
    assert board.follow(["key"])["key"].outcome.cause is Cause.CRASHED
