"""The private Redis starts whatever a power cut did to its files, and keeps them whatever else is wrong."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress

import pytest
from redis import Redis, RedisError
from structlog.testing import capture_logs

from roadie.host import private_redis
from roadie.settings.groups import MachineSettings, SettingsError
from sandbox.cluster import wait_until
from sandbox.installation import ROADIE
from tests.faults.disks import MountedDisk

DAMAGE = {
    "zeros after the changes": ("*.incr.aof", lambda data: data + bytes(4096)),
    "garbage before the changes": ("*.incr.aof", lambda data: b"\xff\xfe" + data),
    "a change that is no command": ("*.incr.aof", lambda data: data.replace(b"SET", b"S?T")),
    "half a base": ("*.rdb", lambda data: data[: len(data) // 2]),
    "a wrong byte in the base": ("*.rdb", lambda data: data.replace(b"early", b"earlx")),
    "a manifest of zeros": ("*.manifest", lambda data: bytes(len(data))),
    "an empty manifest": ("*.manifest", lambda data: b""),
    "a manifest of missing files": ("*.manifest", lambda data: data.replace(b".base", b".gone")),
}


@contextmanager
def new_machine():
    # Not tmp_path, which is too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield MachineSettings(state_dir=folder)


@contextmanager
def running(machine, command):
    redis = Redis(unix_socket_path=str(machine.private_redis_socket), retry=None)

    def answers():
        assert server.poll() is None
        with suppress(RedisError):
            return redis.ping()

    with subprocess.Popen(command, env=os.environ | {"ROADIE_STATE_DIR": str(machine.state_dir)}) as server, redis:
        try:
            wait_until(answers, "Redis to start")
            yield redis
        finally:
            server.kill()


@pytest.fixture(scope="module")
def good_files(processes):
    with new_machine() as machine:
        with running(machine, private_redis.claim(machine)) as redis:
            redis.config_set("hz", 100)
            redis.set("early", 1)
            redis.bgrewriteaof()
            wait_until(lambda: not redis.info()["aof_rewrite_in_progress"])
            redis.set("late", 2)
        yield machine.private_redis_socket.parent / "appendonlydir"


@pytest.fixture
def machine():
    with new_machine() as machine:
        yield machine


@pytest.fixture
def files(machine, good_files):
    return shutil.copytree(good_files, machine.private_redis_socket.parent / "appendonlydir")


def spoil(files, pattern, change):
    (file,) = files.glob(pattern)
    file.write_bytes(change(file.read_bytes()))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_files_are_set_aside_in_place_of_the_last_ones(machine, files, damage):
    aside = files.with_name("damaged")
    aside.mkdir()
    (aside / "older").touch()
    spoil(files, *DAMAGE[damage])
    before = contents(files)
    with capture_logs() as said, running(machine, private_redis.claim(machine)) as redis:
        assert redis.keys() == []
    assert contents(aside) == before
    assert [(line["log_level"], line["moved_to"]) for line in said] == [("warning", str(aside))]


@pytest.mark.parametrize("tail", [b"", b"*3\r\n$3\r\nSE"])
def test_whole_files_and_a_last_change_cut_short_are_loaded(machine, files, tail):
    spoil(files, "*.incr.aof", lambda data: data + tail)
    with capture_logs() as said, running(machine, private_redis.claim(machine)) as redis:
        assert redis.mget("early", "late") == [b"1", b"2"]
    assert said == []


def test_roadie_redis_says_so_and_starts(machine, files, capfd):
    spoil(files, *DAMAGE["zeros after the changes"])
    with running(machine, [*ROADIE, "redis"]):
        assert "Bad file format" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("script", "cause"),
    [('exec {} "$@" --no-such-option 1', "no-such-option"), ("kill -9 $$", "Killed")],
    ids=["it can't start at all", "it is killed"],
)
def test_a_redis_that_fails_for_another_cause_keeps_its_files(machine, files, tmp_path, monkeypatch, script, cause):
    program = tmp_path / "redis-server"
    program.write_text(f"#!/bin/sh\n{script.format(shutil.which('redis-server'))}\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    before = contents(files)
    with capture_logs() as said:
        private_redis.claim(machine)
    assert contents(files) == before
    assert cause in said[0]["cause"]


@pytest.mark.skipif(os.geteuid() == 0 and not shutil.which("setpriv"), reason="root needs setpriv to obey permissions")
@pytest.mark.parametrize(("pattern", "mode"), [("*.rdb", 0), ("*.incr.aof", 0o400)])
def test_files_that_it_may_not_use_are_kept(machine, files, pattern, mode):
    before = contents(files)
    (file,) = files.glob(pattern)
    file.chmod(mode)
    obeying = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    environment = os.environ | {"ROADIE_STATE_DIR": str(machine.state_dir)}
    result = subprocess.run([*obeying, *ROADIE, "redis"], env=environment, capture_output=True, text=True)
    file.chmod(0o600)
    assert "Permission denied" in result.stderr
    assert contents(files) == before


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_full_disk_loses_nothing(machine, good_files, is_damaged):
    with MountedDisk(machine.state_dir) as disk:
        machine = MachineSettings(state_dir=disk.path)
        files = shutil.copytree(good_files, machine.private_redis_socket.parent / "appendonlydir")
        if is_damaged:
            spoil(files, *DAMAGE["zeros after the changes"])
        with pytest.raises(OSError, match="No space"):
            (disk.path / "filler").write_bytes(bytes(shutil.disk_usage(disk.path).total))
        before = contents(files)
        with capture_logs() as said:
            private_redis.claim(machine)
        assert contents(files) == before
        assert ["No space left" in line["cause"] for line in said] == [True] * is_damaged


def test_a_redis_that_is_too_old_for_celery_is_named_as_the_cause(tmp_path, monkeypatch):
    (old := tmp_path / "redis-server").write_text("#!/bin/sh\necho Redis server v=6.0.16 sha=00000000:0 bits=64\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with new_machine() as machine, pytest.raises(SettingsError, match=r"has Redis 6\.0, but Roadie needs 6\.2"):
        private_redis.claim(machine)
