"""The tunnel's role against the stand-in programs, and what the poller and the checks make of it."""

import os
import signal
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import pytest

from poller.intake import Intake
from poller.metrics.gauges import of_playback
from poller.upkeep.notifications import PlaybackProbe
from poller.upkeep.sync import LibrarySync
from roadie.host.tunnel import TUNNEL, TunnelState, programs
from roadie.host.tunnel.keeper import Keeper
from roadie.host.tunnel.programs import PROGRAMS
from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.monitoring.checks import Topic
from roadie.monitoring.health import check_tunnel
from roadie.monitoring.playback import PLAYBACK, try_playback
from roadie.settings.groups import PollerSettings, load
from sandbox.cluster import wait_until
from sandbox.tunnels import Tunnels
from tests.support import PATIENCE, has_ended, quick_cluster


@pytest.fixture(scope="module")
def cluster(processes):
    with quick_cluster(ROADIE_MEDIA_TOKEN="media-token", ROADIE_TUNNEL="cloudflare") as cluster:
        cluster.role("serve")
        wait_until(cluster.is_serving, "the server to start")
        yield cluster


@pytest.fixture
def tunnels(tmp_path, monkeypatch):
    with Tunnels(tmp_path / "bin", clock_speed=33) as tunnels:
        for name, value in tunnels.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(programs, "MACOS_APP", tmp_path / "no app")
        monkeypatch.setattr("socket.getaddrinfo", tunnels.getaddrinfo)
        yield tunnels


@pytest.fixture
def guests_answer(cluster, services, tunnels):
    """What `roadie status` says of playing, once the poller has tried an address twice."""

    def answer(address):
        ANNOUNCED.write(cluster.redis, announcement(load(PollerSettings), address))
        PLAYBACK.write(cluster.redis, None)
        probe = PlaybackProbe(services)
        wait_until(lambda: probe.step() or probe.latest, "the poller's try")
        [[found]] = services.checks.run(Topic.PLAYBACK).values()
        return found

    return answer


@contextmanager
def keeping(cluster, name):
    stop, before = threading.Event(), psutil.Process().children()
    keeper = Keeper(PROGRAMS[name](), cluster.base_url, cluster.redis)
    thread = threading.Thread(target=keeper.run, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert set(psutil.Process().children()) <= set(before)
    assert TUNNEL.read(cluster.redis) is None


def wait_for(cluster, words):
    wait_until(lambda: any(words in str(it) for it in check_tunnel(cluster.redis)), f"a finding with {words!r}")
    return TUNNEL.read(cluster.redis).address


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_address_is_published_once_it_answers_and_kept_through_a_drop(cluster, tunnels, name):
    tunnels.set_mood("unpublished")
    with keeping(cluster, name):
        assert wait_for(cluster, "doesn't answer yet") is None
        tunnels.set_mood("fine")
        address = wait_for(cluster, "is open at https://")
        tunnels.set_mood("offline")
        assert wait_for(cluster, "lost its connection. Check this machine's internet") == address
        tunnels.set_mood("fine")
        wait_for(cluster, "is open")


def test_a_funnel_that_works_only_inside_the_tailnet_is_not_published(cluster, tunnels):
    tunnels.set_mood("not in DNS")
    with keeping(cluster, "tailscale"):
        assert wait_for(cluster, "laptop.tail1234.ts.net is not in public DNS") is None
        tunnels.set_mood("fine")
        tunnels.missed.clear()
        wait_for(cluster, "is open")


def test_the_poller_plays_through_funnel_and_not_around_it(cluster, guests_answer, tunnels):
    with keeping(cluster, "tailscale"):
        address = wait_for(cluster, "is open")
        assert guests_answer(address).text == f"Guests can play. Songs play at {address}."
        tunnels.set_mood("unpublished")
        assert guests_answer(address).text.startswith(f"Guests can't play. {address} answered 530")
        tunnels.set_mood("not in DNS")
        assert guests_answer(address).text.startswith("Guests can't play. laptop.tail1234.ts.net is not in public DNS")


@pytest.mark.parametrize(("name", "mood"), [("tailscale", "no listener"), ("cloudflare", "UDP blocked")])
def test_guests_play_in_spite_of(cluster, guests_answer, tunnels, name, mood):
    tunnels.set_mood(mood)
    with keeping(cluster, name):
        assert guests_answer(wait_for(cluster, "is open")).verdict == "ok"
    assert tunnels.missed == {}


@pytest.mark.parametrize("mood", ["public DNS blocked", "relays blocked"])
def test_a_machine_that_cannot_ask_as_a_guest_publishes_and_says_so(cluster, guests_answer, tunnels, mood):
    tunnels.set_mood(mood)
    with keeping(cluster, "tailscale"):
        address = wait_for(cluster, "is open")
        answer = guests_answer(address)
        assert answer.verdict == "warn"
        assert answer.text.startswith(f"Roadie can't try {address} as a guest would")
        assert list(of_playback(PLAYBACK.read(cluster.redis))) == []

        tunnels.set_mood("offline")
        wait_for(cluster, "lost its connection")
        assert guests_answer(address).text == "Guests can't play. The tunnel has lost its connection."


def test_a_quick_tunnels_name_that_dns_has_missed_is_given_up(cluster, tunnels):
    tunnels.set_mood("slow DNS")
    with keeping(cluster, "cloudflare"):
        address = wait_for(cluster, "is open")
    assert len(tunnels.missed) <= 1
    assert urlsplit(address).hostname not in tunnels.missed


def test_names_that_never_reach_dns_stay_a_trouble_while_the_next_is_awaited(cluster, tunnels):
    tunnels.set_mood("not in DNS")
    with keeping(cluster, "cloudflare"):
        wait_for(cluster, "is not in public DNS")
        troubles = set()
        wait_until(lambda: troubles.add(TUNNEL.read(cluster.redis).trouble) or len(tunnels.missed) > 1, "a second name")
    assert all("is not in public DNS" in it for it in troubles), troubles


@pytest.mark.parametrize("on_the_path", ["nothing", "a link", "a script"])
def test_the_macos_app_is_found_and_ended(cluster, tunnels, monkeypatch, on_the_path):
    monkeypatch.setattr(programs, "MACOS_APP", tunnels.install_as_on_macos(on_the_path))
    with keeping(cluster, "tailscale"):
        wait_for(cluster, "is open")
        started = [it for it in psutil.Process().children(recursive=True) if is_funnel(it)]
    assert len(started) == (2 if on_the_path == "a script" else 1)
    wait_until(lambda: all(map(has_ended, started)), "the Funnel to close", 5)


def is_funnel(process):
    with suppress(psutil.Error):
        return "funnel" in process.cmdline()
    return False


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_role_leaves_no_funnel_open(cluster, tunnels, kill):
    tunnels.install_as_on_macos("a script")
    role = cluster.role("tunnel", ROADIE_TUNNEL="tailscale", **tunnels.environment)
    wait_for(cluster, "is open")
    started = psutil.Process(role.pid).children(recursive=True)
    assert any(map(is_funnel, started))
    kill(role.pid, signal.SIGKILL)
    TUNNEL.write(cluster.redis, None)
    wait_until(lambda: all(map(has_ended, started)), "the Funnel to close", 5)


def test_any_other_name_is_left_to_this_machines_resolver(monkeypatch):
    """A LAN-only host, or one with a local DNS entry, is found only there."""
    asked = []
    monkeypatch.setattr("socket.getaddrinfo", lambda name, *_, **__: asked.append(name) or [])
    assert "can't be reached" in try_playback("https://karaoke.example", "token").finding.text
    assert asked == ["karaoke.example"]


def test_a_quick_tunnel_that_stays_down_is_replaced(cluster, tunnels):
    with keeping(cluster, "cloudflare"):
        first = wait_for(cluster, "is open")
        tunnels.set_mood("offline")
        wait_for(cluster, "failed to request quick Tunnel")
        tunnels.set_mood("fine")
        assert wait_for(cluster, "is open") != first


def test_each_of_tailscales_troubles_has_its_remedy_and_needs_no_restart(cluster, tunnels):
    remedies = {
        "no service": "systemctl start tailscaled",
        "signed out": "sudo tailscale up",
        "denied": "--operator=$USER",
        "port taken": "--https=443 off",
        "not enabled": "Allow it at https://login.tailscale.com/f/funnel?node=n1CNTRL",
        "fine": "is open",
    }
    tunnels.set_mood("no service")
    with keeping(cluster, "tailscale"):
        for mood, remedy in remedies.items():
            tunnels.set_mood(mood)
            wait_for(cluster, remedy)


def test_a_missing_program_and_a_rate_limit_have_their_remedies(cluster, tunnels):
    tunnels.set_mood("rate limited")
    with keeping(cluster, "cloudflare"):
        wait_for(cluster, "Wait, or set ROADIE_TUNNEL=tailscale")
        (tunnels.folder / "cloudflared").unlink()
        wait_for(cluster, "`cloudflared`, which is not on the PATH. Install it")


def test_doctor_tries_the_tunnels_address_and_misses_a_tunnel_that_nothing_runs(cluster, services, tunnels):
    with keeping(cluster, "tailscale"):
        address = wait_for(cluster, "is open")
        ANNOUNCED.write(cluster.redis, announcement(load(PollerSettings), address))
        with cluster.letsdj.faults.failing():  # So that it keeps no announcement for the next test.
            # Not in this process, where it would take the stand-in's PATH from under the keeper.
            said = cluster.run("doctor", **tunnels.environment).stdout
    assert all(words in said for words in (f"open at {address}", f"Songs play at {address}", "Chrome 142")), said
    assert "other values" not in said
    assert "`roadie tunnel`" in services.checks.troubles(Topic.TUNNEL)[0].fix


def test_the_role_runs_by_itself_and_is_healthy_while_its_tunnel_is_open(cluster, tunnels, roadie):
    assert "no tunnel is running" in roadie(cluster, "health", "tunnel").stdout
    role = cluster.role("tunnel", **tunnels.environment)
    wait_for(cluster, "is open")
    assert roadie(cluster, "health", "tunnel").exit_code == 0
    tunnels.set_mood("offline")
    wait_for(cluster, "lost its connection")
    assert roadie(cluster, "health", "tunnel").exit_code == 1
    role.terminate()
    assert role.wait(PATIENCE) == 0
    assert TUNNEL.read(cluster.redis) is None


def test_without_a_tunnel_the_role_idles_and_is_healthy(make_cluster, roadie):
    cluster = make_cluster()
    role = cluster.role("tunnel")
    wait_until(lambda: "Idle, since ROADIE_TUNNEL is not set" in cluster.log, "the role to start")
    assert roadie(cluster, "health", "tunnel").exit_code == 0
    assert role.poll() is None
    role.terminate()
    assert role.wait(PATIENCE) == 0


def test_the_poller_announces_only_the_present_address_and_again_when_it_changes(cluster, services):
    letsdj, redis = cluster.letsdj, cluster.redis
    letsdj.allow_changes = True
    duties = Intake(services, load(PollerSettings)), LibrarySync(services)

    def announced_after(state):
        TUNNEL.write(redis, state)
        for duty in duties:
            duty.step()
        return (letsdj.announcement or {}).get("baseUrl")

    ANNOUNCED.write(redis, {"baseUrl": "https://yesterday.example"})
    assert announced_after(TunnelState(trouble="Not yet.")) is None
    assert ANNOUNCED.read(redis) is None
    assert announced_after(TunnelState(address="https://one.example")) == "https://one.example"
    syncs = len(letsdj.syncs)
    assert announced_after(None) == ANNOUNCED.read(redis)["baseUrl"] == "https://one.example"
    assert len(letsdj.syncs) == syncs

    with letsdj.faults.refusing_syncs(503, "{}"):
        assert announced_after(TunnelState(address="https://two.example")) == "https://one.example"
    wait_until(lambda: announced_after(None) == "https://two.example", "the sync to be sent again", 5)
    assert letsdj.announcement["consoleUrl"] == "https://two.example/console"
    assert letsdj.violations == []


def test_two_pollers_agree_while_a_restarted_tunnel_has_no_address(cluster, services):
    cluster.letsdj.allow_changes = True
    older = Intake(services, load(PollerSettings))
    TUNNEL.write(cluster.redis, TunnelState(address="https://old.example"))
    older.step()
    TUNNEL.write(cluster.redis, TunnelState(trouble="Not yet."))
    for poller in (Intake(services, load(PollerSettings)), older):
        poller.step()
        assert ANNOUNCED.read(cluster.redis) is None
