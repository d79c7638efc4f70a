"""`roadie init`, `roadie up` and the Procfile."""

import json
import os
import re
import signal
import socket
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
from dotenv import dotenv_values

from roadie.settings.groups import LetsDjSettings, MediaSettings, load
from sandbox.cluster import QUICK_SETTINGS, wait_until
from sandbox.demo import Stack
from sandbox.installation import ROADIE, Installation
from tests.support import CHECKOUT, PATIENCE, has_ended

PROCFILE = CHECKOUT / "Procfile"
ANSWERS = {"ROADIE_SYNC_TOKEN": "sync-token", "ROADIE_BASE_URL": "https://karaoke.example"}


def roadie(folder, *arguments, **settings):
    nowhere = {"ROADIE_API_URL": "http://127.0.0.1:9", "ROADIE_STATE_DIR": str(folder / "state")}
    environment = os.environ | nowhere | settings
    return subprocess.run(
        [*ROADIE, *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        start_new_session=True,
    )


def test_init_writes_private_settings_and_destroys_nothing_the_second_time(tmp_path):
    env_file = tmp_path / ".env"
    assert roadie(tmp_path, "init", **ANSWERS).returncode == 0
    saved = dotenv_values(env_file)
    assert saved.items() >= ANSWERS.items()
    assert len(saved["ROADIE_MEDIA_TOKEN"]) >= 32
    assert stat.S_IMODE(env_file.stat().st_mode) == 0o600

    (Path(saved["ROADIE_DATA_DIR"]) / "library" / "song.mp4").write_text("a song")
    env_file.write_text(env_file.read_text() + "# mine\nROADIE_MAX_HEIGHT=480")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert roadie(tmp_path, "init").returncode == 0
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_init_does_not_cover_a_missing_mount_with_an_empty_library(tmp_path):
    assert roadie(tmp_path, "init", **ANSWERS).returncode == 0
    (tmp_path / "roadie-data").rename(tmp_path / "unmounted")
    result = roadie(tmp_path, "init")
    assert (result.returncode, "Mount it" in result.stderr) == (os.EX_CONFIG, True)
    assert not (tmp_path / "roadie-data").exists()


def test_commands_in_another_folder_use_the_settings_that_init_last_wrote(tmp_path):
    first, last, elsewhere = folders = [tmp_path / name for name in ("first", "last", "elsewhere")]
    state = {"ROADIE_STATE_DIR": str(tmp_path / "state")}
    for folder in folders:
        folder.mkdir()
    (last / ".env").write_text("ROADIE_DATA_DIR=relative\n")
    (elsewhere / "songs.txt").write_text("Toto - Africa\n")
    for folder in (first, last):
        assert roadie(folder, "init", **ANSWERS, **state).returncode == 0

    added = roadie(elsewhere, "add", "--no-wait", "--file", "songs.txt", **state)
    assert f"Using the settings in {last / '.env'}" in added.stderr
    assert "Africa" in next((last / "relative" / "preloads").glob("*.json")).read_text()
    assert "Using" not in roadie(first, "health", "forum", **state).stderr
    (last / ".env").unlink()
    assert "Using" not in roadie(elsewhere, "health", "forum", **state).stderr


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["init"], {}, "ROADIE_SYNC_TOKEN is not set"),
        (["up"], {}, "ROADIE_SYNC_TOKEN is not set"),
        (["poller"], ANSWERS, "ROADIE_MEDIA_TOKEN is not set"),
        (["serve"], {"ROADIE_MEDIA_TOKEN": "x"}, "ROADIE_DATA_DIR is not set"),
        (["worker", "search"], ANSWERS | {"ROADIE_YTDLP_ARGS": "--nonsense"}, "ROADIE_YTDLP_ARGS is wrong: no such"),
        (["worker", "search"], ANSWERS | {"ROADIE_YTDLP_ARGS": "--cookies gone.txt"}, "gone.txt"),
    ],
)
def test_a_missing_or_wrong_setting_is_one_line(tmp_path, arguments, settings, named):
    result = roadie(tmp_path, *arguments, **settings)
    assert (result.returncode, result.stderr.count("\n")) == (os.EX_CONFIG, 1)
    assert named in result.stderr
    assert not list(tmp_path.iterdir())


def test_up_speaks_of_misspelt_names_and_not_of_other_programs(tmp_path):
    names = ["ROADIE_SYNC_TOKN", "RAODIE_MAX_HEIGHT", "LIBRARY_MAX_MB", "ROADIE_COLOUR", "REDIS_PASSWORD", "PUID"]
    (tmp_path / ".env").write_text("".join(f"{name}=hunter22\n" for name in names))
    said = roadie(tmp_path, "up", ROADIE_LOG_LEVL="debug").stderr
    meant = {"ROADIE_SYNC_TOKEN", "ROADIE_MAX_HEIGHT", "ROADIE_LIBRARY_MAX_MB", "ROADIE_LOG_LEVEL"}
    assert set(re.findall(r"Did you mean (\w+)", said)) == meant
    assert set(re.findall(r"(\w+) is not a setting", said)) == {*names[:4], "ROADIE_LOG_LEVL"}
    assert "hunter22" not in said


def test_init_reads_and_writes_the_file_as_the_roles_read_it(tmp_path, monkeypatch):
    token = "a${HOME}#'\\\\b"
    (tmp_path / ".env").write_text("\ufeffroadie_media_token=mine\r\nROADIE_DATA_DIR=$HOME/songs")
    assert roadie(tmp_path, "init", **ANSWERS | {"ROADIE_SYNC_TOKEN": token, "HOME": str(tmp_path)}).returncode == 0
    assert (tmp_path / "songs" / "roadie.json").exists()
    monkeypatch.chdir(tmp_path)
    assert load(MediaSettings).media_token.get_secret_value() == "mine"
    assert load(LetsDjSettings).sync_token.get_secret_value() == token


def test_update_points_to_the_manual_and_not_to_yt_dlps_upgrade(tmp_path):
    result = roadie(tmp_path, "update")
    assert result.returncode == 1
    assert "“Updating Roadie” in docs/looking-after.md" in result.stderr
    assert "upgrade" not in result.stderr


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        bind = f"127.0.0.1:{taken.getsockname()[1]}"
        result = roadie(tmp_path, "serve", ROADIE_BIND=bind, ROADIE_MEDIA_TOKEN="x", ROADIE_DATA_DIR="data")
    assert result.stderr == f"roadie: ROADIE_BIND is wrong: can't listen on {bind} (Address already in use)\n"


def test_up_restarts_roles_that_die_and_leaves_nothing_after_ctrl_c(letsdj, youtube):
    with Stack(letsdj, youtube, QUICK_SETTINGS | {"ROADIE_LOG_FORMAT": "json"}) as stack:
        up = psutil.Process(stack.pid)
        assert "already running" in stack.run("up").stderr
        letsdj.search("before").wait(PATIENCE)
        everyone = up.children(recursive=True)
        with letsdj.faults.excused():
            for role in up.children():
                with suppress(psutil.NoSuchProcess):
                    role.kill()
            job = letsdj.fetch("afterdeath_")
            assert job.wait(PATIENCE) == {"state": "done"}
        wait_until(stack.is_serving)
        assert requests.get(letsdj.media_url("afterdeath_")).ok

        everyone += up.children(recursive=True)
        up.send_signal(signal.SIGINT)
        assert stack.process.wait(PATIENCE) == 0
        wait_until(lambda: all(map(has_ended, everyone)), "every process to end", 5)
        assert job.id in [json.loads(line).get("job") for line in stack.log.splitlines()]
        assert letsdj.token not in stack.log


def test_the_procfile_runs_a_party_under_honcho(letsdj, youtube):
    with Installation(letsdj, youtube, QUICK_SETTINGS) as installation:
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        command = [sys.executable, "-m", "honcho", "-f", PROCFILE, "-d", installation.folder, "start"]
        with subprocess.Popen(command, env=installation.environment | path, stdin=subprocess.DEVNULL) as honcho:
            try:
                jobs = [letsdj.search("honcho"), letsdj.preview("underhoncho"), letsdj.fetch("underhoncho")]
                assert [job.wait(PATIENCE)["state"] for job in jobs] == ["done"] * 3
                wait_until(installation.is_serving)
                assert requests.get(letsdj.media_url("underhoncho")).ok
                everyone = psutil.Process(honcho.pid).children(recursive=True)
                assert honcho.poll() is None
            finally:
                honcho.terminate()
        wait_until(lambda: all(map(has_ended, everyone)), "every process to end", 15)
