"""The doctor, the status and the health checks, against one cluster with every role behind HTTPS."""

import io
import json
import re
import shutil
import signal
import socket
import subprocess

import pytest
import requests
import segno

from roadie.cli.doctor.outside import check_address
from roadie.letsdj.announcement import ANNOUNCED, address_and_token
from roadie.monitoring.playback import try_playback
from roadie.monitoring.workers import Workers
from sandbox.cluster import wait_until
from sandbox.installation import ROADIE
from tests.roadie.cli.tls_proxy import TlsProxy
from tests.support import probe, quick_cluster


@pytest.fixture(scope="module")
def proxy(processes, tmp_path_factory):
    with TlsProxy(tmp_path_factory.mktemp("proxy")) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def cluster(proxy):
    with quick_cluster(ROADIE_BASE_URL=proxy.url, REQUESTS_CA_BUNDLE=str(proxy.certificate)) as cluster:
        proxy.upstream = cluster.environment["ROADIE_BIND"]
        cluster.role("worker", "search", ROADIE_DATA_DIR="", PATH="/nowhere")
        wait_until(cluster.slots, "a search worker with neither storage nor ffmpeg")
        yield cluster.run_roles("fetch", "preview", "serve")
        print(cluster.log)


@pytest.fixture(scope="module")
def report(cluster):
    # This machine's own limit differs from the poller's, and must not reach lets.dj.
    return doctor(cluster, "--youtube", ROADIE_PENDING_FETCHES_PER_ROOM="77")


@pytest.fixture(autouse=True)
def _beside_the_settings(cluster, roadie):
    shutil.copy(cluster.folder / ".env", ".env")


def doctor(cluster, *arguments, **variables):
    command, environment = [*ROADIE, "doctor", *arguments], cluster.environment | variables
    return subprocess.run(command, cwd=cluster.folder, env=environment, capture_output=True, text=True, timeout=200)


def section(output, title):
    return re.search(rf"^{title}.*\n((?:  .*\n)+)", output, re.MULTILINE)[1]


def test_a_sound_installation_passes(cluster, report):
    assert (report.returncode, report.stderr) == (0, ""), report.stdout
    for kind in ("fetch", "preview"):
        findings = section(report.stdout, f"Worker {kind}@")
        assert all(word in findings for word in ("deno", "H.264", "same storage", "A search", "A download"))
    assert "A search" in section(report.stdout, "Worker search@")
    assert "Songs play at https://" in section(report.stdout, "Public address")
    assert cluster.youtube.queries.count("karaoke") == 3
    assert not list(cluster.data_dir.rglob(".*"))


def test_the_doctor_changes_nothing_at_letsdj(cluster, report):
    assert "accepts our sync" in report.stdout
    assert "differs from this machine's settings: limits" in report.stdout
    assert cluster.letsdj.announcement["limits"]["pendingFetchesPerRoom"] == 10
    assert not cluster.letsdj.violations


def test_the_report_ends_with_the_code_of_a_clip_that_plays(cluster, report, proxy, tmp_path):
    url = cluster.letsdj.media_url("roadie.test", preview=True)
    segno.make_qr(url).terminal(drawing := io.StringIO(), compact=True)
    assert report.stdout.endswith(drawing.getvalue())
    assert "holds the media token" in report.stdout
    assert cluster.letsdj.announcement["mediaToken"] not in report.stdout
    (clip := tmp_path / "clip.mp4").write_bytes(requests.get(url, verify=proxy.certificate, timeout=30).content)
    assert {stream["codec_name"] for stream in probe(clip).values()} == {"h264", "aac"}


@pytest.mark.usefixtures("report")
@pytest.mark.parametrize(
    ("dropped", "changed", "complaint"),
    [
        ({"range"}, {}, "ignores Range"),
        ({"content-range"}, {}, "wrong Content-Range"),
        ({"access-control-allow-origin"}, {}, "Access-Control-Allow-Origin: (nothing)"),
        (set(), {"mediaToken": "another-token"}, "refuses the media token"),
    ],
)
def test_a_wrong_proxy_or_token_is_named(cluster, proxy, monkeypatch, dropped, changed, complaint):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(proxy.certificate))
    monkeypatch.setattr(proxy, "dropped", dropped)
    announced = ANNOUNCED.read(cluster.redis) | changed
    for finding in (check_address(announced, has_clip=True), try_playback(*address_and_token(announced)).finding):
        assert finding.verdict == "fail"
        assert complaint in finding.text


def test_the_poller_checks_the_certificate(cluster):
    assert "bad certificate: self" in try_playback(*address_and_token(ANNOUNCED.read(cluster.redis))).finding.text


def test_faults_that_only_a_running_cluster_shows(cluster, tmp_path):
    copy = shutil.copytree(cluster.data_dir, tmp_path / "copy")
    with cluster.letsdj.faults.refusing_syncs(422, "[red]no\x1b[2J"):
        result = doctor(cluster, ROADIE_DATA_DIR=str(copy), REQUESTS_CA_BUNDLE="")
    assert (result.returncode, result.stderr) == (1, "")
    assert "is not the storage that the doctor sees" in section(result.stdout, "Worker fetch@")
    assert "fail" not in section(result.stdout, "Worker search@")
    assert r"422: '[red]no\x1b[2J'" in section(result.stdout, "lets.dj")
    assert "has a bad certificate" in section(result.stdout, "Public address")
    assert "YouTube" not in result.stdout


@pytest.mark.parametrize("role", ["poller", "serve", "fetch", "search", "preview", "forum"])
def test_running_roles_are_healthy(cluster, roadie, role):
    everywhere = cluster.environment["ROADIE_BIND"].replace("127.0.0.1", "0.0.0.0")
    result = roadie(cluster, "health", role, ROADIE_BIND=everywhere)
    assert result.exit_code == 0
    assert re.fullmatch(f"{role} is healthy: .*\n", result.output)


def test_a_worker_on_another_host_does_not_count(cluster, roadie, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "elsewhere")
    result = roadie(cluster, "health", "fetch")
    assert result.exit_code == 1
    assert "fetch@elsewhere has not been heard from" in result.output


def test_status_follows_a_party(cluster, roadie, monkeypatch):
    def status():
        return json.loads(roadie(cluster, "status", "--json").stdout)

    cluster.letsdj.fetch("private____")
    wait_until(lambda: status()["failures"], "a failure")
    monkeypatch.setattr(cluster.youtube, "mbit", 0.3)
    running = cluster.letsdj.fetch("running____", 1)
    cluster.letsdj.fetch("waiting____", 2)
    wait_until(lambda: (now := status())["running"] and now["queues"][0]["waiting"] == 1, "one running, one waiting")

    now = status()
    fetcher = Workers(cluster.redis).alive()[0]
    assert now["workers"][0] == {
        "name": fetcher.name,
        "kind": "fetch",
        "busy_slots": 1,
        "free_slots": 0,
        "ytdlp_version": fetcher.ytdlp_version,
    }
    assert now["running"][0]["job_ids"] == [running.id]
    text = roadie(cluster, "status").stdout
    assert re.search(r"fetch +running____", text)
    wait_until(lambda: status()["party"]["text"].startswith("Guests can search, queue and play."), "the answer")
    assert "private____: This video is private.\n  Fix: Choose another, or check the link." in text
    monkeypatch.setattr(cluster.youtube, "mbit", 400)
    wait_until(lambda: status()["library_songs"] == 2, "both songs")


def test_watch_prints_until_interrupted(cluster):
    command = [*ROADIE, "status", "--watch", "--json"]
    with subprocess.Popen(command, cwd=cluster.folder, env=cluster.environment, stdout=subprocess.PIPE) as watch:
        try:
            assert [len(json.loads(watch.stdout.readline())["workers"]) for _ in range(2)] == [3, 3]
            watch.send_signal(signal.SIGINT)
            assert watch.wait(30) == 0
        finally:
            watch.kill()
