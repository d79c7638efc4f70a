"""The tunnel's role against the stand-in programs, and what the poller and the checks make of it."""

import os
import threading
from contextlib import contextmanager
from unittest import mock

import psutil
import pytest

from poller.intake import Intake
from poller.upkeep.sync import LibrarySync
from roadie.host.tunnel import TUNNEL, TunnelState
from roadie.host.tunnel.keeper import Keeper
from roadie.host.tunnel.programs import PROGRAMS
from roadie.letsdj.announcement import ANNOUNCED, announcement
from roadie.monitoring.checks import Topic
from roadie.monitoring.health import check_tunnel
from roadie.settings.groups import PollerSettings, load
from sandbox.cluster import wait_until
from sandbox.tunnels import Tunnels
from tests.support import PATIENCE, quick_cluster


@pytest.fixture(scope="module")
def cluster(processes):
    with quick_cluster(ROADIE_MEDIA_TOKEN="media-token", ROADIE_TUNNEL="cloudflare") as cluster:
        cluster.role("serve")
        wait_until(cluster.is_serving, "the server to start")
        yield cluster


@pytest.fixture
def tunnels(tmp_path, monkeypatch):
    tunnels = Tunnels(tmp_path / "bin")
    # Nothing else, so that a real program can never be found.
    monkeypatch.setenv("PATH", str(tunnels.folder))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tunnels.certificate))
    return tunnels


@contextmanager
def keeping(cluster, name):
    stop, before = threading.Event(), psutil.Process().children()
    with mock.patch.dict(os.environ, SANDBOX_CLOCK_SPEED="33"):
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
        address = wait_for(cluster, "is open at https://127.0.0.1:")
        tunnels.set_mood("offline")
        assert wait_for(cluster, "lost its connection. Check this machine's internet") == address
        tunnels.set_mood("fine")
        wait_for(cluster, "is open")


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
            said = cluster.run("doctor", REQUESTS_CA_BUNDLE=str(tunnels.certificate)).stdout
    assert all(words in said for words in (f"open at {address}", f"Songs play at {address}", "Chrome 142")), said
    assert "other values" not in said
    assert "`roadie tunnel`" in services.checks.troubles(Topic.TUNNEL)[0].fix


def test_the_role_runs_by_itself_and_is_healthy_while_its_tunnel_is_open(cluster, tunnels, roadie):
    assert "no tunnel is running" in roadie(cluster, "health", "tunnel").stdout
    role = cluster.role("tunnel", PATH=str(tunnels.folder), REQUESTS_CA_BUNDLE=str(tunnels.certificate))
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
