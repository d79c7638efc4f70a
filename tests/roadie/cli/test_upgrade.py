import os
import signal

import pytest

from roadie.host.ytdlp_releases import installed_upgrade
from roadie.monitoring.workers import Workers
from sandbox.cluster import wait_until
from sandbox.machine import free_port
from tests.roadie.cli.wheels import publish
from tests.roadie.host.releases import contents, place_release
from tests.support import PATIENCE, quick_cluster

HANG_UNTIL_ORPHANED = """
import os, time
parent = os.getppid()
open({reached!r}, "w")
while os.getppid() == parent:
    time.sleep(0.01)
os._exit(1)
"""


@pytest.fixture(scope="module")
def shared_cluster(processes):
    with quick_cluster() as cluster:
        yield cluster


@pytest.fixture
def index(tmp_path):
    (folder := tmp_path / "index").mkdir()
    return folder


@pytest.fixture
def state(tmp_path):
    return tmp_path.resolve() / "state dir"


@pytest.fixture
def cluster(shared_cluster, index, state, monkeypatch):
    """With a state folder of its own, and a pip that sees only `index`."""
    own = {name: value for name, value in shared_cluster.environment.items() if not name.startswith("PIP_")}
    own |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index)}
    monkeypatch.setattr(shared_cluster, "environment", own | {"ROADIE_STATE_DIR": str(state)})
    return shared_cluster


def test_a_running_worker_moves_to_the_upgrade_and_its_deno(cluster, index, state):
    def versions():
        return [(worker.ytdlp_version, worker.js_runtime) for worker in Workers(cluster.redis).alive()]

    # One pool starts its runners afresh, and several fork theirs from one parent.
    workers = [cluster.role("worker", "search"), cluster.role("worker", "fetch", "preview")]
    wait_until(lambda: len(versions()) == 3 and all(version for version, _ in versions()), "the workers")
    publish(index, "2999.1.1")
    rivals = [cluster.role("upgrade") for _ in range(2)]
    assert [rival.wait(PATIENCE) for rival in rivals] == [0, 0], cluster.log
    assert cluster.log.count("Installing yt-dlp 2999.1.1") == 1
    assert cluster.log.count("2999.1.1 is already the newest") == 1
    assert contents(state) == ["2999.1.1", "current"]
    wait_until(lambda: versions() == [("2999.1.1", "deno 9.0.0")] * 3, "the new versions")
    for worker in workers:
        assert worker.poll() is None
        worker.terminate()


def test_a_broken_release_leaves_the_old_one_in_force(cluster, index, state):
    old = place_release(state, "2999.1.1")
    publish(index, "2999.1.2", prelude="raise ImportError('needs a newer Python')")
    result = cluster.run("upgrade")
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "2999.1.2 failed its trial (ImportError: needs a newer Python)" in line
    assert installed_upgrade(state) == old
    assert contents(state) == ["2999.1.1", "current"]


@pytest.mark.variants
@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (("YoutubeDL.py", "def dl(", "def download_stream("), "no attribute 'dl'"),
        (("downloader/common.py", "ph(status)", "pass"), "could not stop a download"),
        (("downloader/http.py", "get('continuedl', True)", "get('resume')"), "could not resume a download"),
        (("downloader/http.py", "open_mode = 'ab'", "open_mode = 'wb'"), "could not resume a download"),
        (("downloader/common.py", "= sanitize_open(", "= __import__('yt_dlp').utils.sanitize_open("), "locks the file"),
    ],
)
def test_a_release_that_starts_but_downloads_wrongly_is_refused(cluster, index, state, change, complaint):
    publish(index, "2999.1.1", change=change)
    result = cluster.run("upgrade")
    assert result.returncode == 1
    assert complaint in result.stderr
    assert installed_upgrade(state) is None


@pytest.mark.thorough
def test_an_undone_release_stays_away_until_a_newer_one_comes(cluster, index, state):
    # The trial's download must not go through the owner's proxy.
    cluster.environment["ROADIE_YTDLP_ARGS"] = f"--proxy http://127.0.0.1:{free_port()}"
    old = place_release(state, "2999.1.1")
    publish(index, "2999.1.2")
    assert cluster.run("upgrade").returncode == 0
    assert "2999.1.2 back to 2999.1.1" in cluster.run("upgrade", "--undo").stdout
    assert installed_upgrade(state) == old

    assert "2999.1.2 was undone" in cluster.run("upgrade").stdout
    assert installed_upgrade(state) == old

    publish(index, "2999.1.3")
    assert "from 2999.1.1 to 2999.1.3" in cluster.run("upgrade").stdout
    assert contents(state) == ["2999.1.1", "2999.1.3", "current", "previous", "undone-2999.1.2"]


def test_undoing_ends_at_roadies_own_copy(cluster, state):
    place_release(state, "2999.1.1")
    assert cluster.run("upgrade", "--undo").returncode == 0
    assert contents(state) == ["undone-2999.1.1"]
    result = cluster.run("upgrade", "--undo")
    assert result.returncode == 1
    assert "no upgrade to undo" in result.stderr


def test_undoing_cannot_be_scheduled(cluster, roadie):
    result = roadie(cluster, "upgrade", "--undo", "--every", "24")
    assert result.exit_code == 2
    assert "can't be combined" in result.output


@pytest.mark.thorough
def test_a_killed_upgrade_changes_nothing_and_the_next_clears_up(cluster, index, state, tmp_path):
    old, reached = place_release(state, "2999.1.1"), tmp_path / "reached"
    publish(index, "2999.1.2", prelude=HANG_UNTIL_ORPHANED.format(reached=str(reached)))
    upgrade = cluster.role("upgrade")
    wait_until(reached.exists, "the trial")
    os.killpg(upgrade.pid, signal.SIGKILL)
    upgrade.wait()
    assert installed_upgrade(state) == old

    for wheel in index.iterdir():
        wheel.unlink()
    result = cluster.run("upgrade")
    assert result.returncode == 1
    assert "pip could not list yt-dlp's releases" in result.stderr
    assert contents(state) == ["2999.1.1", "current"]


def test_a_schedule_outlives_a_failure_and_stops_cleanly(cluster, index):
    failures = cluster.log.count("could not list")
    schedule = cluster.role("upgrade", "--every", "0.0001")
    wait_until(lambda: cluster.log.count("could not list") > failures, "a failed round")
    # pip could not install this, so it can't have tried.
    (index / "yt_dlp-2020.1.1-py3-none-any.whl").touch()
    rounds = cluster.log.count("already the newest")
    wait_until(lambda: cluster.log.count("already the newest") > rounds, "a good round")
    schedule.terminate()
    assert schedule.wait(PATIENCE) == 0


@pytest.mark.parametrize("hours", ["0", "-1", "nan", "inf"])
def test_a_senseless_interval_is_refused(cluster, roadie, hours):
    assert roadie(cluster, "upgrade", "--every", hours).exit_code == 2


def test_a_state_folder_that_cannot_be_made_is_named(cluster, state):
    state.touch()
    result = cluster.run("upgrade")
    assert result.returncode == 1
    assert "ROADIE_STATE_DIR is wrong" in result.stderr
