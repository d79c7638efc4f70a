import queue
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from structlog.testing import capture_logs

from poller.forum.discourse.client import Credentials, ForumClient, ForumError, ForumRefused, ForumUnavailable
from poller.forum.discourse.follower import Follower
from sandbox.discourse import ADMIN_KEY, BOT, DiscourseServer, Forum
from sandbox.discourse.api import Response
from tests.poller.forum.simulation import ADMIN, USER

PATIENCE = 20


@pytest.fixture
def discourse():
    # A poll is held for longer than any test waits, so only news or a stop can end it.
    with DiscourseServer(Forum(hold_seconds=3 * PATIENCE), subfolder="/club/forum") as server:
        server.forum.post("Post your wishes here.")
        yield server


def client_for(url, credentials=ADMIN):
    return ForumClient.over_http(url, credentials, threading.Event())


@contextmanager
def following(discourse, folder, credentials=ADMIN):
    stop, posts = threading.Event(), queue.Queue()
    follower = Follower(ForumClient.over_http(discourse.url + "/", credentials, stop), folder, posts.put)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(follower.follow)
        try:
            yield posts
        finally:
            stop.set()
            running.result(PATIENCE)


def wait_until_listening(key):
    """The probe, a read, the subscription and another read come before the first held poll."""
    deadline = time.monotonic() + PATIENCE
    while len(key.used_at) < 5:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("kind", ["admin", "user"])
def test_the_bus_wakes_the_follower_on_a_subfolder_install(discourse, tmp_path, kind):
    with following(discourse, tmp_path, ADMIN if kind == "admin" else USER) as posts:
        wait_until_listening(getattr(discourse.api.keys, kind))
        discourse.forum.post("request: Björk - Jóga", topic_id=7, category_id=3, username="ana")
        post = posts.get(timeout=PATIENCE)
    assert (post.raw, post.topic_id, post.category_id, post.username) == ("request: Björk - Jóga", 7, 3, "ana")
    assert posts.empty()
    assert {visit.status for visit in discourse.api.visits} == {200}


def test_a_stop_ends_a_held_poll(discourse, tmp_path):
    with following(discourse, tmp_path):
        wait_until_listening(discourse.api.keys.admin)
    assert len(discourse.api.visits) == 4


def test_a_post_without_its_text_and_the_bots_own_are_both_listed(discourse):
    discourse.forum.post(None)
    client = client_for(discourse.url)
    assert client.reply(1, "Ready for the party, all of them.", reply_to_post_number=2)
    own, withheld, _ = client.posts()
    assert (own.yours, withheld.yours, withheld.raw) == (True, False, "")
    assert discourse.forum.posts[-1].reply_to_post_number == 2


@pytest.mark.parametrize("plain_text", [False, True])
def test_a_429_says_how_long_to_wait(discourse, plain_text):
    discourse.api.plain_text_429 = plain_text
    discourse.api.keys.admin.used_at += [time.monotonic()] * 60
    with pytest.raises(ForumUnavailable, match="429") as raised:
        client_for(discourse.url).posts()
    assert 60 - PATIENCE < raised.value.retry_after <= 60


def test_the_follower_waits_out_a_429_and_logs_no_key(discourse, tmp_path):
    echo = b'{"errors": ["Slow down, %s"]}' % ADMIN_KEY.encode()
    discourse.api.faults.append(Response(429, echo, {"Retry-After": "2"}))
    with capture_logs() as logs, following(discourse, tmp_path):
        wait_until_listening(discourse.api.keys.admin)
    refused, retried, *_ = discourse.api.visits
    assert retried.at - refused.at >= 2
    assert "Slow down" in str(logs)
    assert ADMIN_KEY not in str(logs) + repr(ADMIN)


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_bot_stops_asking(discourse, tmp_path, status):
    discourse.api.faults.append(Response(status))
    with pytest.raises(ForumRefused, match=rf"refused the bot \(HTTP {status}\). Check the API key"):
        Follower(client_for(discourse.url), tmp_path, print).follow()
    assert len(discourse.api.visits) == 1


def test_a_key_revoked_while_listening_stops_the_follower(discourse, tmp_path):
    def revoke():
        wait_until_listening(discourse.api.keys.admin)
        discourse.api.keys.admin.revoked = True
        discourse.forum.post()

    threading.Thread(target=revoke).start()
    with pytest.raises(ForumRefused, match="key is invalid"):
        Follower(client_for(discourse.url), tmp_path, print).follow()


def test_a_username_in_any_script_can_be_sent(discourse):
    with pytest.raises(ForumRefused):
        client_for(discourse.url, Credentials(ADMIN_KEY, "ロボ")).posts()


def test_the_key_does_not_follow_a_redirect(discourse):
    with DiscourseServer() as elsewhere:
        discourse.api.faults.append(Response(302, headers={"Location": f"{elsewhere.url}/posts.json"}))
        with pytest.raises(ForumUnavailable, match=f"redirect to {elsewhere.url}"):
            client_for(discourse.url).posts()
    assert elsewhere.api.visits == []


def test_an_address_without_its_subfolder_is_named_as_the_cause(discourse):
    with pytest.raises(ForumUnavailable, match="subfolder"):
        client_for(discourse.url.removesuffix("/club/forum")).posts()


@pytest.mark.parametrize("body", [b"<html>Log in</html>", b"{}", b'{"latest_posts": [{"id": "x"}]}'])
def test_an_answer_that_is_not_discourses_is_a_failure(discourse, body):
    discourse.api.faults.append(Response(200, body))
    with pytest.raises(ForumUnavailable, match="as Discourse does"):
        client_for(discourse.url).posts()


def test_a_forum_that_is_down_is_unavailable():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ForumUnavailable, match="Can't reach"):
            client_for(f"http://127.0.0.1:{silent.getsockname()[1]}").posts()


@pytest.mark.parametrize("key", ["", "secret\nline", "secret…"])
def test_a_malformed_key_is_refused_without_being_shown(key):
    with pytest.raises(ForumError, match="API key") as raised:
        Credentials(key, BOT)
    assert "secret" not in str(raised.value)
