"""`roadie forum` as a process."""

import subprocess

import pytest

from roadie.host.processes import command
from roadie.monitoring.health import FORUM_STATUS
from sandbox.cluster import QUICK_SETTINGS, wait_until
from sandbox.demo.stack import Stack
from sandbox.discourse import ADMIN_KEY, BOT, DiscourseServer
from sandbox.discourse.api import Response
from tests.songs import unmounted
from tests.support import PATIENCE


@pytest.fixture
def discourse():
    with DiscourseServer(subfolder="/club") as server:
        server.forum.post("request: From - Before")
        yield server


@pytest.fixture
def settings(discourse):
    return {
        "ROADIE_FORUM_URL": discourse.url,
        "ROADIE_FORUM_API_KEY": ADMIN_KEY,
        "ROADIE_FORUM_USERNAME": BOT,
        "ROADIE_FORUM_TOPICS": "1",
    }


def wait_for_status(cluster, state, cursor=None):
    def reached():
        status = FORUM_STATUS.read(cluster.redis)
        return status and status.state == state and cursor in (None, status.cursor) and status

    return wait_until(reached, f"the status to be {state}")


def requested_posts(cluster):
    return sorted(int(path.stem.split("-")[1]) for path in cluster.data_dir.glob("preloads/forum-*.json"))


def test_under_roadie_up_a_posts_songs_are_synced_and_answered(letsdj, youtube, discourse, settings, services_of):
    replies = {"ROADIE_FORUM_REPLIES": "true", "ROADIE_FORUM_REPLY_SECONDS": "0.2"}
    with Stack(letsdj, youtube, QUICK_SETTINGS | settings | replies) as stack:
        wait_until((stack.data_dir / "forum" / "forum-cursor.json").exists, "the first start")
        wish = "request: Harbour Lights - Slow River"
        discourse.forum.post(f"https://youtu.be/forum_song_\n{wish}\n\nhttps://youtu.be/private____")
        (reply,) = wait_until(lambda: [it.raw for it in discourse.forum.posts if it.username == BOT], "the reply", 90)

        assert ("forum_song_" in letsdj.tracks, len(letsdj.tracks)) == (True, 2)
        assert letsdj.tracks["forum_song_"]["title"] in reply
        assert "This video is private" in reply
        counters = services_of(stack).counters

        def counts():
            return {(it.name, *it.labels.values()): it.value for it in counters.read() if it.name.startswith("forum")}

        wanted = {("forum_posts",): 2, ("forum_requests", "accepted"): 3, ("forum_replies", "sent"): 1}
        wait_until(lambda: counts() == wanted, "the counters")
        assert ADMIN_KEY not in stack.log


def test_it_waits_out_the_mount_redis_and_the_forum_and_outlives_a_refusal(make_cluster, discourse, settings):
    cluster = make_cluster(**settings, ROADIE_LEASE_SECONDS="1")
    with unmounted(cluster):
        forum = cluster.role("forum")
        assert "not mounted" in wait_for_status(cluster, "broken").detail
        assert discourse.api.visits == []
        discourse.api.faults.append(Response(503, headers={"Retry-After": "3"}))
    assert "503" in wait_for_status(cluster, "backing_off").detail
    wait_for_status(cluster, "following", cursor=1)

    cluster.redis_server.kill()
    cluster.redis_server.wait()
    discourse.forum.post("request: Without - Redis")
    wait_until(lambda: requested_posts(cluster) == [2], "the request")
    cluster.start_redis()

    discourse.api.keys.admin.revoked = True
    discourse.forum.post()
    refusal = wait_for_status(cluster, "refused")
    visits = len(discourse.api.visits)
    discourse.forum.post()
    wait_until(lambda: FORUM_STATUS.read(cluster.redis).checked_at > refusal.checked_at + 1, "a later status")
    assert (len(discourse.api.visits), forum.poll()) == (visits, None)
    assert "The forum refused the bot" in cluster.log

    check = subprocess.run(
        command("poller.forum", "--check"), env=cluster.environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert (check.returncode, check.stdout.count("\n"), check.stderr) == (1, 1, "")


def test_a_backfill_takes_over_from_the_role_which_returns_when_it_dies(make_cluster, discourse, settings):
    cluster = make_cluster(**settings, ROADIE_LEASE_SECONDS="2", ROADIE_FORUM_SONGS_PER_DAY="9")
    role = cluster.role("forum")
    wait_for_status(cluster, "following", cursor=1)
    discourse.forum.post("request: While - Alone")
    wait_until(lambda: requested_posts(cluster) == [2], "the role's request")

    backfill = cluster.role("forum", "--backfill")
    wait_until(lambda: "Backfilled the forum" in cluster.log, "the backfill")
    assert "Standing by" in cluster.log
    discourse.forum.post("request: While - Both")
    wait_for_status(cluster, "following", cursor=3)
    backfill.kill()
    discourse.forum.post("request: After - Wards")
    wait_for_status(cluster, "following", cursor=4)

    assert requested_posts(cluster) == [1, 2, 3, 4]
    assert cluster.log.count("Song requests from the forum") == 4
    role.terminate()
    assert role.wait(PATIENCE) == 0
    assert list(cluster.data_dir.glob("leaders/forum-*")) == []


def test_it_idles_without_a_forum(make_cluster):
    cluster = make_cluster()
    forum = cluster.role("forum")
    wait_until(lambda: "Idle" in cluster.log, "the role to start")
    assert forum.poll() is None
    forum.terminate()
    assert forum.wait(PATIENCE) == 0
