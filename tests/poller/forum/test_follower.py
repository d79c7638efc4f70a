import itertools
import random
import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poller.forum.discourse.client import ForumError
from poller.forum.discourse.cursor import REMEMBERED_IDS, Cursor, CursorFile
from poller.forum.discourse.follower import CURSOR_NAME
from sandbox.discourse import Paging, Visibility
from sandbox.discourse.api import Response
from tests.poller.forum.simulation import DAY, HOUR, MINUTE, URL, Simulation, started

every_version = pytest.mark.parametrize("paging", Paging)

steps = st.lists(
    st.tuples(st.just("write"), st.integers(1, 3) | st.integers(48, 60))
    | st.tuples(st.just("skip"), st.integers(47, 52) | st.integers(1, 400))
    | st.tuples(st.just("delete"), st.integers(1, 60))
    | st.tuples(st.just("fail"), st.integers(1, 3))
    | st.tuples(st.just("wait"), st.integers(1, 40))
    | st.tuples(st.just("restart"), st.just(0)),
    min_size=4,
    max_size=14,
)


def act(simulation, chance, step, amount):
    forum = simulation.forum
    if step == "write":
        simulation.write(amount)
    elif step == "skip":
        forum.skip_ids(amount)
    elif step == "delete":
        for post in forum.visible_posts()[-amount:]:
            if chance.random() < 0.7:
                forum.delete(post)
    elif step == "fail":
        simulation.api.faults.extend([Response(502)] * amount)


@every_version
@settings(max_examples=30)
@given(steps=steps, seed=st.integers(0, 1000), busy_share=st.sampled_from([0, 0.05, 0.3]))
def test_each_visible_post_is_handled_once_and_in_order(paging, steps, seed, busy_share):
    with tempfile.TemporaryDirectory() as folder:
        simulation, chance = started(Path(folder), paging), random.Random(seed)
        history = len(simulation.forum.posts)
        simulation.is_busy = lambda post: chance.random() < busy_share
        elapsed = 0
        for step, amount in steps:
            if step == "wait":
                elapsed += amount
            elif step == "restart":
                simulation.follow(elapsed)
                elapsed = 0
            else:
                simulation.later(elapsed, partial(act, simulation, chance, step, amount))
        # An old forum lists nothing while its last 50 ids are invisible.
        simulation.later(elapsed, simulation.forum.post)
        simulation.follow(elapsed + HOUR)

    visible = {post.id for post in simulation.forum.visible_posts() if post.id > history}
    deleted = {post.id for post in simulation.forum.posts if post.visibility is Visibility.DELETED}
    assert simulation.handled == sorted(set(simulation.handled))
    assert set(simulation.handled) - deleted == visible
    assert simulation.handled[0] > history


@every_version
@settings(max_examples=12)
@given(steps=steps, seed=st.integers(0, 1000), first_id=st.just(1) | st.integers(1, 120))
def test_a_backfill_survives_backpressure_and_a_restart(paging, steps, seed, first_id):
    with tempfile.TemporaryDirectory() as folder:
        simulation, chance = Simulation(Path(folder), paging), random.Random(seed)
        for step in steps:
            act(simulation, chance, *step)
        simulation.write(1)
        wanted = [post.id for post in simulation.forum.visible_posts() if post.id >= first_id]

        simulation.is_busy = lambda post: post.id == wanted[len(wanted) // 2]
        simulation.follower(HOUR).backfill(first_id)
        assert simulation.handled == wanted[: len(wanted) // 2]

        simulation.is_busy = lambda post: chance.random() < 0.1
        simulation.follower(DAY).backfill(first_id)
        simulation.follow()
        assert simulation.handled == wanted
        assert [path.name for path in Path(folder).iterdir()] == [CURSOR_NAME]


def test_a_backfill_leaves_the_live_cursor_and_newer_posts_to_the_follower(tmp_path):
    simulation = started(tmp_path)
    newer, cursor = simulation.write(2), (tmp_path / CURSOR_NAME).read_bytes()
    simulation.follower(HOUR).backfill()
    assert simulation.handled == [1, 2, 3]
    assert (tmp_path / CURSOR_NAME).read_bytes() == cursor
    simulation.follow()
    assert simulation.handled == [1, 2, 3, *newer]


def test_a_backfill_says_so_when_it_cannot_find_the_newest_post(tmp_path):
    with pytest.raises(ForumError, match="no recent post"):
        Simulation(tmp_path).follower(HOUR).backfill()


@every_version
def test_the_first_posts_of_an_empty_forum_are_all_new(tmp_path, paging):
    simulation = Simulation(tmp_path, paging)
    simulation.follow()
    written = simulation.write(120)
    simulation.follow()
    assert simulation.handled == written


def test_history_behind_an_empty_newest_page_is_not_replayed(tmp_path):
    simulation = Simulation(tmp_path, Paging.OLD)
    simulation.write(70)
    simulation.forum.skip_ids(50)
    simulation.follow()
    written = simulation.write(60)
    simulation.follow()
    assert simulation.handled == written


@every_version
@pytest.mark.parametrize("visibility", [Visibility.UNCOMMITTED, Visibility.HIDDEN])
def test_a_post_that_appears_below_the_cursor_is_handled_once(tmp_path, paging, visibility):
    simulation = started(tmp_path, paging)
    late = simulation.forum.post(visibility=visibility)
    punctual = simulation.write(2)
    simulation.follow()
    simulation.later(5, lambda: simulation.forum.reveal(late))
    simulation.follow(HOUR)
    simulation.follow()
    assert simulation.handled == [*punctual, late.id]


def test_forgotten_posts_that_return_to_the_newest_page_are_not_repeated(tmp_path):
    simulation = started(tmp_path)
    written = simulation.write(REMEMBERED_IDS + 30)
    simulation.follow()
    for post in simulation.forum.posts[20:]:
        simulation.forum.delete(post)
    simulation.follow()
    assert simulation.handled == written
    assert len(CursorFile(tmp_path / CURSOR_NAME, URL).load().cursor.handled) == REMEMBERED_IDS


def test_a_crash_in_the_handler_offers_only_that_post_again(tmp_path):
    simulation = started(tmp_path)
    written = simulation.write(3)
    simulation.is_busy = lambda post: post.id == written[1] and 1 / 0
    with pytest.raises(ZeroDivisionError):
        simulation.follow()
    simulation.is_busy = lambda post: False
    simulation.follow()
    assert simulation.handled == written


def test_failures_are_retried_ever_more_slowly_up_to_a_limit(tmp_path):
    simulation = Simulation(tmp_path)
    simulation.api.faults.extend([Response(503)] * 11)
    simulation.follow(HOUR)
    gaps = [after.at - before.at for before, after in itertools.pairwise(simulation.reads()[:12])]
    assert gaps[:8] == sorted(gaps[:8])
    assert gaps[0] <= 2
    assert all(2.5 * MINUTE <= gap <= 5 * MINUTE for gap in gaps[8:])
    assert len(set(gaps[8:])) == 3


@pytest.mark.parametrize("content", [b"", b"{", b"\xff", b"17", b'{"version": 2, "forum": "", "cursor": null}'])
def test_an_unreadable_cursor_is_an_error_and_is_left_alone(tmp_path, content):
    (tmp_path / CURSOR_NAME).write_bytes(content)
    with pytest.raises(ForumError, match="damaged, or from a newer Roadie"):
        Simulation(tmp_path).follow()
    assert (tmp_path / CURSOR_NAME).read_bytes() == content


def test_the_cursor_of_another_forum_is_refused(tmp_path):
    CursorFile(tmp_path / CURSOR_NAME, "http://127.0.0.1/other").store(Cursor.at(7))
    with pytest.raises(ForumError, match=r"belongs to \S+/other"):
        Simulation(tmp_path).follow()


def test_missing_storage_is_no_first_start(tmp_path):
    with pytest.raises(ForumError, match="shared storage"):
        Simulation(tmp_path / "unmounted").follow()
    assert not list(tmp_path.iterdir())
