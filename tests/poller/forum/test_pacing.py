"""How soon posts are noticed, and at what cost to the key's quota, on a simulated clock."""

import itertools

import pytest

from sandbox.discourse import Visibility
from sandbox.discourse.api import Response
from tests.poller.forum.simulation import ADMIN, DAY, HOUR, MINUTE, USER, Simulation, started


@pytest.mark.parametrize("hold_seconds", [25, 0])
def test_idle_days_stay_inside_a_user_keys_quota(tmp_path, hold_seconds):
    simulation = started(tmp_path, credentials=USER, hold_seconds=hold_seconds)
    simulation.api.visits.clear()
    simulation.follow(2 * DAY)
    assert simulation.statuses() == {200}
    assert 2 * 2000 < len(simulation.api.visits) < 2 * 2880
    timer_reads = simulation.reads()[1:]
    gaps = [after.at - before.at for before, after in itertools.pairwise(timer_reads)]
    assert 10 * MINUTE <= min(gaps) <= max(gaps) <= 20 * MINUTE


@pytest.mark.parametrize(
    ("credentials", "hold_seconds", "apart", "posts", "noticed_within"),
    [(ADMIN, 25, 61.3, 40, 0.1), (ADMIN, 0, 61.3, 20, 3), (ADMIN, 25, 0.7, 250, 3), (USER, 25, 611.3, 60, 10.1)],
    ids=["admin", "admin, polls not held", "admin, busy forum", "user"],
)
def test_new_posts_are_noticed_soon(tmp_path, credentials, hold_seconds, apart, posts, noticed_within):
    simulation = started(tmp_path, credentials=credentials, hold_seconds=hold_seconds)
    for number in range(1, posts + 1):
        simulation.later(number * apart, simulation.forum.post)
    simulation.follow(posts * apart + MINUTE)
    assert len(simulation.handled) == posts
    assert max(simulation.delays) <= noticed_within
    assert simulation.statuses() == {200}


@pytest.mark.parametrize(("credentials", "seconds"), [(ADMIN, 10 * MINUTE), (USER, 2 * DAY)], ids=["admin", "user"])
def test_reads_polls_and_replies_share_the_quota(tmp_path, credentials, seconds):
    simulation = Simulation(tmp_path, credentials=credentials)
    simulation.write(1)
    simulation.api.replies_need_approval = True
    client, end = simulation.client(), simulation.clock.now() + seconds
    while simulation.clock.now() < end:
        client.posts()
        client.poll_bus(-1)
        client.reply(1, "A reply that is long enough.")
    assert simulation.statuses() == {200}


@pytest.mark.parametrize("after", [0, 30], ids=["on posts", "on the bus"])
def test_nothing_is_asked_before_retry_after_has_passed(tmp_path, after):
    simulation = started(tmp_path)
    fault = Response(429, headers={"Retry-After": str(HOUR)})
    simulation.later(after, lambda: simulation.api.faults.append(fault))
    simulation.later(5 * MINUTE, simulation.forum.post)
    simulation.clock.wait_until(lambda: False, 0)
    simulation.follow(2 * HOUR)
    refused, following = next(pair for pair in itertools.pairwise(simulation.api.visits) if pair[0].status == 429)
    assert ("message-bus" in refused.path) == bool(after)
    assert following.at - refused.at == pytest.approx(HOUR)
    assert len(simulation.handled) == 1


def test_the_timer_finds_a_post_that_the_bus_never_announced(tmp_path):
    simulation = started(tmp_path)
    hidden = simulation.forum.post(visibility=Visibility.HIDDEN)
    simulation.later(MINUTE, lambda: simulation.forum.reveal(hidden))
    simulation.follow(20 * MINUTE)
    assert simulation.handled == [hidden.id]
    assert simulation.delays[0] >= 10 * MINUTE


def test_a_key_that_may_not_use_the_bus_follows_by_the_timer(tmp_path):
    simulation = started(tmp_path)
    simulation.api.keys.admin.may_use_bus = False
    simulation.later(MINUTE, simulation.forum.post)
    simulation.follow(20 * MINUTE)
    assert len(simulation.handled) == 1
    assert [visit.status for visit in simulation.api.visits].count(403) == 2


def test_a_bus_that_counts_from_zero_again_is_still_heard(tmp_path):
    simulation = started(tmp_path)
    simulation.later(10, simulation.forum.bus.reset)
    simulation.later(MINUTE, simulation.forum.post)
    simulation.follow(2 * MINUTE)
    assert simulation.delays == [0]
