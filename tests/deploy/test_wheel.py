import os
import pty
import re
import subprocess
import sys
import sysconfig
import tomllib

import psutil
import pytest
import requests

from sandbox.cluster import QUICK_SETTINGS, wait_until
from sandbox.machine import free_address
from sandbox.tunnels import Tunnels
from tests.support import CHECKOUT, DONE, PATIENCE, has_ended

SPAWN_AS_ON_MACOS = (
    "import billiard, multiprocessing as it; [each.set_start_method('spawn', True) for each in (billiard, it)]"
)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `roadie` of a fresh environment that borrows only the dependencies of this one."""
    tmp_path = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, CHECKOUT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (site_packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n{SPAWN_AS_ON_MACOS}\n")
    return python.with_name("roadie")


def test_the_demo_passes_from_a_wheel_with_spawned_children_whatever_the_users_settings(installed, tmp_path):
    (tmp_path / ".env").write_text("ROADIE_MAX_SONG_SECONDS=1\n")

    result = subprocess.run(
        [installed, "demo", "--check"],
        cwd=tmp_path,
        env=os.environ | {"ROADIE_REDIS_URL": "redis://127.0.0.1:9"},
        capture_output=True,
        text=True,
        timeout=300,
    )

    assert result.returncode == 0, result.stdout + result.stderr
    assert "no rule broken" in result.stdout


def test_it_knows_its_version(installed):
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    assert subprocess.check_output([installed, "--version"], text=True) == f"roadie {version}\n"


@pytest.fixture
def tunnels(tmp_path, monkeypatch):
    with Tunnels(tmp_path / "bin", clock_speed=10) as tunnels:
        monkeypatch.setattr("socket.getaddrinfo", tunnels.getaddrinfo)
        yield tunnels


def test_init_and_up_reach_a_played_song_from_an_empty_folder(installed, tmp_path, tunnels, letsdj, youtube):
    folder, log = tmp_path / "empty", tmp_path / "log"
    folder.mkdir()
    media, metrics = free_address(), free_address()
    environment = {
        **os.environ,
        **QUICK_SETTINGS,
        **tunnels.environment,
        "PYTHONPATH": "",
        "PATH": f"{tunnels.folder}{os.pathsep}{os.environ['PATH']}",
        "ROADIE_API_URL": letsdj.url,
        "ROADIE_YTDLP_ARGS": youtube.ytdlp_args,
        "ROADIE_BIND": media,
        "ROADIE_METRICS_BIND": metrics,
    }
    keyboard, terminal = pty.openpty()
    options = {"env": environment, "start_new_session": True}
    with (
        log.open("w") as output,
        subprocess.Popen(
            [installed, "init"], cwd=folder, stdin=terminal, stdout=output, stderr=output, **options
        ) as init,
    ):
        try:
            answers = {"Sync token": letsdj.token, "your address": "tailscale", "password": "generate"}
            answers |= {"karaoke files": "", "the library": "", "Download it now": ""}
            # A hidden prompt throws away what was typed ahead of it.
            for question, answer in answers.items():
                wait_until(lambda question=question: re.search(f"{question}.*: $", log.read_text()), question)
                os.write(keyboard, f"{answer}\n".encode())
            assert init.wait(PATIENCE) == 0
        finally:
            init.kill()
            os.close(keyboard)
            os.close(terminal)
            print(log.read_text())

    tunnels.set_mood("signed out")
    with (
        log.open("w") as output,
        subprocess.Popen([installed, "up"], cwd=tmp_path, stdout=output, stderr=output, **options) as up,
    ):
        try:
            wait_until(lambda: "To fix:  Tailscale is signed out." in log.read_text(), "the one thing to fix")
            assert letsdj.announcement is None
            tunnels.set_mood("fine")
            ready = wait_until(lambda: re.search(r"ready for a party, at (https:\S+)", log.read_text()), "the start")
            assert f"Console: {ready[1]}/console" in log.read_text()
            assert letsdj.fetch("firstparty_").wait(PATIENCE) == DONE
            url = letsdj.media_url("firstparty_")
            played = requests.get(url, headers={"Range": "bytes=4-7"}, verify=tunnels.certificate)
            assert (url.startswith(ready[1]), played.status_code, played.content) == (True, 206, b"ftyp")
            everyone = psutil.Process(up.pid).children(recursive=True)
        finally:
            up.terminate()
            print(log.read_text())
    wait_until(lambda: all(map(has_ended, everyone)), "every process to end", 5)
    assert letsdj.violations == []
