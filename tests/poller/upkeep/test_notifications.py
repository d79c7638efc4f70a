"""The probe and the notifier in a real poller, with real Apprise and a service on loopback."""

import json
import math
import re
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import count
from types import SimpleNamespace
from unittest import mock

import pytest
from redis import RedisError

from poller.upkeep import notifications
from poller.upkeep.notifications import PlaybackProbe
from roadie.host.tunnel import AWAITING_DNS, TUNNEL, TunnelState
from roadie.letsdj.announcement import ANNOUNCED
from roadie.model.failures import Cause
from roadie.monitoring.playback import PLAYBACK, Playback, try_playback
from roadie.monitoring.troubles import Finding
from roadie.notifications import PULSE, PULSE_SECONDS, PollerWatch, load_recipients
from roadie.preloads.records import Batch, Preload, PreloadState
from sandbox.cluster import wait_until
from sandbox.machine import free_address
from sandbox.serving import Handler, Server
from tests.support import quick_cluster

SECRET, TOKEN = "secret-of-the-hook", "the-media-token"


class Inbox:
    def __init__(self):
        self.messages, self.status, self.refused = [], 200, 0
        inbox = self

        class Hook(Handler):
            def do_POST(self):  # noqa: N802
                sent, status = json.loads(self.read_body()), inbox.status
                message = sent.get("message") or sent["text"]
                if status == 200:
                    inbox.messages.append(message)
                else:
                    inbox.refused += 1
                # urllib3 warns of the broken header, and quotes the address.
                self.send(status, self.path.encode(), {"Connection": "close\r\nbroken header"})

        self.server = Server("127.0.0.1", 0, Hook)
        self.url = f"{self.server.url.replace('http', 'json')}/{SECRET}"

    def count(self, words):
        return "\n".join(self.messages).count(words)

    def wait_for(self, words):
        wait_until(lambda: self.count(words), words)


@pytest.fixture(scope="module")
def inboxes():
    pair = Inbox(), Inbox()
    for inbox in pair:
        inbox.server.start()
    yield pair
    for inbox in pair:
        inbox.server.stop()


@pytest.fixture(scope="module")
def cluster(processes, inboxes):
    """Without workers."""
    urls = ", ".join(inbox.url for inbox in inboxes)
    with quick_cluster(ROADIE_NOTIFY_URLS=urls, ROADIE_MEDIA_TOKEN=TOKEN, SANDBOX_CLOCK_SPEED="50") as cluster:
        cluster.run_roles("serve")
        inboxes[0].wait_for("No fetch or search or preview worker is running. Start `roadie worker")
        wait_until(lambda: (found := PLAYBACK.read(cluster.redis)) and found.works, "the probe")
        yield cluster
        print(cluster.log)
        assert SECRET not in cluster.log
        assert "Traceback" not in cluster.log
        assert not inboxes[0].count(TOKEN)
        assert inboxes[0].count("worker is running") == 1


def test_the_probe_needs_no_song_and_is_no_play(services):
    assert "Only this machine can play." in services.checks.summary()[0].text
    assert services.last_used.times() == services.previews.last_used.times() == {}
    assert services.index.unknown() == []
    assert not any(count.name == "served_bytes" for count in services.counters.read())


def test_the_probe_waits_for_an_address_and_follows_it(make_cluster, services_of, cluster, monkeypatch):
    services = services_of(make_cluster(SANDBOX_CLOCK_SPEED="1e9"))
    probe = PlaybackProbe(services)

    def answer(base_url=None):
        if base_url:
            ANNOUNCED.write(services.redis, {"baseUrl": base_url, "mediaToken": TOKEN})
        probe.step()
        return (found := PLAYBACK.read(services.redis)) and found.finding.text

    assert answer() is None
    assert "no public address" in answer()
    TUNNEL.write(services.redis, TunnelState(trouble="It is signed out."))
    assert answer() == "It is signed out."
    assert sum("signed out" in it.text for it in services.checks.summary()[1]) == 1
    TUNNEL.write(services.redis, TunnelState(address=cluster.base_url))
    assert "Songs play at" in answer(cluster.base_url)
    assert "Songs play at" in answer(f"http://{free_address()}")
    assert "can't be reached" in answer()

    # A tunnel that drops is not left beside "Guests can play" until the next try is due.
    monkeypatch.setattr(notifications, "_AFTER_SUCCESS_SECONDS", math.inf)
    assert "Songs play at" in answer(cluster.base_url)
    monkeypatch.setattr(notifications, "try_playback", partial(try_playback, clip_id="not/there"))
    assert [answer(), answer()][-1].startswith(f"Songs play at {cluster.base_url}")
    TUNNEL.write(services.redis, TunnelState(address=cluster.base_url, trouble="It has dropped."))
    assert [answer(), answer()][-1] == "It has dropped."


def test_a_finished_list_is_told_and_waits_for_an_address_that_fails(services, inboxes):
    working, failing = inboxes
    failing.status = 500
    ready = Preload("0", 1, "A song", PreloadState.READY)
    failed = replace(ready, key="1", state=PreloadState.FAILED, cause=Cause.NO_MATCH)
    services.preloads.save(Batch("single", "one click", 0, (ready,)))
    services.preloads.save(Batch("forum-1", "a member", 0, (ready, failed)))
    services.preloads.save(Batch("friday", "Thứ Sáu.csv", 0, (ready, failed)))
    said = "The list “Thứ Sáu.csv” has finished: 1 ready, 1 failed. 1 line needs you."
    wait_until(lambda: failing.refused > 1, "another try")
    failing.status = 200
    failing.wait_for(said)
    assert [inbox.count(words) for inbox in inboxes for words in (said, "The list")] == [1] * 4
    assert working.refused == 0


def test_the_doctor_sends_a_test_and_never_shows_an_address(cluster, inboxes, roadie):
    def doctor(*arguments, urls):
        # The checks that need Redis are not wanted here.
        output = roadie(cluster, "doctor", *arguments, ROADIE_NOTIFY_URLS=urls, ROADIE_REDIS_URL="none").output
        assert SECRET not in output
        return output

    urls = f"{inboxes[0].url} json://{free_address()}/{SECRET}"
    assert "go to address 2 (JSON)" in doctor(urls=urls)
    assert not inboxes[0].count("This is a test")
    output = doctor("--notify", urls=urls)
    assert "was sent to address 1" in output
    assert "could not be sent to address 2" in output
    assert inboxes[0].count("This is a test") == 1
    assert "can't use address 3" in doctor(urls=f"{urls} mistyped://{SECRET}")
    assert "ROADIE_NOTIFY_URLS is not set" in doctor("--notify", urls="")


def test_troubles_and_their_ends_are_told_while_redis_is_down(cluster, inboxes):
    inbox = inboxes[0]
    cluster.redis_server.terminate()
    cluster.redis_server.wait()
    inbox.wait_for("Redis is not answering. Check that it runs")
    away = cluster.data_dir.rename(cluster.folder / "unmounted")
    inbox.wait_for("Mount ROADIE_DATA_DIR")
    inbox.wait_for(f"Guests can't play. {cluster.base_url} answered 503")
    away.rename(cluster.data_dir)
    cluster.start_redis()
    inbox.wait_for("This is over: “Redis is not answering.”")
    inbox.wait_for("This is over: “The provider's disk")
    assert inbox.count("Redis is not answering") == 2


def test_a_dead_media_server_leads_the_status_and_holds_up_no_list(cluster, services, roadie):
    cluster.roles["serve"].send_signal(signal.SIGINT)
    unreachable = f"Guests can't search, queue new songs or play. {cluster.base_url} can't be reached"
    wait_until(lambda: roadie(cluster, "status").stdout.startswith(unreachable), "the status to say so")
    assert roadie(cluster, "status").stdout.count("can't be reached") == 1
    assert services.checks.holding_up_lists([]) is None


@pytest.fixture
def inbox():
    inbox = Inbox()
    inbox.server.start()
    yield inbox
    inbox.server.stop()


@pytest.mark.parametrize(("trouble", "is_told"), [(AWAITING_DNS, False), ("It has dropped.", True)])
def test_a_new_tunnels_wait_for_dns_is_no_news(services, monkeypatch, trouble, is_told):
    monkeypatch.setattr(notifications, "clock_time", partial(next, count(0, 10)))
    probe, told = SimpleNamespace(latest=Playback(Finding("fail", trouble))), []
    notifier = notifications.Notifier(services, probe, [SimpleNamespace(add=told.extend)])
    for _ in range(6):
        notifier.watch_troubles()
    assert any(trouble in message for message in told) == is_told


def test_a_long_message_is_sent_whole_in_parts_that_fit_the_service(inbox, monkeypatch):
    monkeypatch.setenv("ROADIE_NOTIFY_URLS", f"rocket://web/hook@127.0.0.1:{inbox.server.port}")
    words = [f"word{number}" for number in range(200)]
    assert load_recipients()[0].send(" ".join(words))
    assert max(map(len, inbox.messages)) <= 1000  # Rocket.Chat's limit.
    assert re.findall(r"word\d+", " ".join(inbox.messages)) == words


def test_a_service_that_shows_few_lines_gets_every_message(inbox, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_max_line_count", 2)  # As Kodi and Growl have.
    monkeypatch.setenv("ROADIE_NOTIFY_URLS", inbox.url)
    assert load_recipients()[0].send("One.\n\nTwo.\n\nThree.")
    assert inbox.messages == ["One. Two. Three."]


def test_one_worker_tells_of_a_dead_poller_and_of_its_return(make_cluster, inbox):
    cluster = make_cluster(ROADIE_NOTIFY_URLS=inbox.url, SANDBOX_CLOCK_SPEED="30").run_roles("search", "preview")
    wait_until(lambda: cluster.redis.get(PULSE), "the poller's pulse")
    cluster.poller.kill()
    inbox.wait_for("The poller has stopped")
    cluster.role("poller")
    inbox.wait_for("This is over: “The poller has stopped")
    assert "Traceback" not in cluster.log


@pytest.fixture
def watch(make_cluster, inbox, monkeypatch):
    """Lets three workers look for so many seconds, and gives the first words of what was sent meanwhile."""
    redis = make_cluster().redis
    monkeypatch.setenv("ROADIE_NOTIFY_URLS", inbox.url)
    monkeypatch.setenv("SANDBOX_CLOCK_SPEED", "1e9")
    watches = [PollerWatch(redis) for _ in range(3)]

    def watch(seconds, *, poller_lives):
        inbox.messages.clear()
        for _ in range(seconds // PULSE_SECONDS):
            if poller_lives:
                redis.incr(PULSE)
            for it in watches:
                it.look()
        return [message[:12] for message in inbox.messages]

    watch.redis = redis
    return watch


def test_each_death_and_return_is_told_once_and_a_restart_is_not(watch):
    assert watch(600, poller_lives=False) == []  # None has ever run, or it is of an older release.
    for _ in range(2):
        assert watch(10, poller_lives=True) == []
        assert watch(55, poller_lives=False) == []
        assert watch(10, poller_lives=True) == []
        assert watch(600, poller_lives=False) == ["The poller h"]
        assert watch(600, poller_lives=True) == ["This is over"]


def test_a_death_and_a_return_are_told_though_redis_loses_its_data(watch):
    watch(10, poller_lives=True)
    watch(15, poller_lives=False)
    watch.redis.flushall()
    assert watch(600, poller_lives=False) == ["The poller h"]
    watch.redis.flushall()
    assert watch(15, poller_lives=False) == []
    assert watch(600, poller_lives=True) == ["This is over"]
    watch.redis.flushall()
    assert watch(15, poller_lives=False) + watch(600, poller_lives=True) == []


def test_a_text_message_is_not_spent_on_the_title(monkeypatch):
    monkeypatch.setenv("ROADIE_NOTIFY_URLS", f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551230001")
    [recipient] = load_recipients()
    with mock.patch("apprise.plugins.twilio.NotifyTwilio.send", return_value=True) as send:
        assert recipient.send("word " * 31)
    assert send.call_args_list[0].kwargs["body"].startswith("Roadie: word word")


def test_an_outage_of_redis_is_not_taken_for_the_pollers_death(watch):
    watch(10, poller_lives=True)
    watch(55, poller_lives=False)
    with mock.patch.object(watch.redis, "mget", side_effect=RedisError):
        assert watch(600, poller_lives=False) == []
    assert watch(30, poller_lives=False) == []


def test_news_of_a_dead_poller_waits_for_an_address_that_fails(watch, inbox):
    watch(10, poller_lives=True)
    inbox.status = 500
    assert watch(90, poller_lives=False) == []
    inbox.status = 200
    assert watch(90, poller_lives=False) == ["The poller h"]


def test_apprise_is_not_loaded_without_an_address():
    code = "import sys, poller.__main__ as it; print(it.load_recipients(), 'apprise' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[] False\n"
