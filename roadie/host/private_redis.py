"""The Redis that `roadie up` runs: on a socket that only its owner can open, and kept on the local disk."""

import fcntl
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import structlog

from roadie.base.waiting import wait_for
from roadie.settings.groups import MachineSettings, SettingsError

log = structlog.get_logger()

# The limit of a Unix socket's path on macOS, which is the lower one.
_LONGEST_SOCKET_PATH = 103

# For Celery. Ubuntu 22.04 has 6.0.
_TOO_OLD = re.compile(r" v=([1-5]\.\d+|6\.0)\.")

# A folder since Redis 7, and one file before.
_DATA = "appendonly*"
_STOPPED_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM)
_LOG_PREFIX = re.compile(r"^\d+:\w \d+ \w+ \d+ [\d:.]+ \S ")
_LINES_OF_CAUSE = 3


def claim(machine: MachineSettings) -> list[str]:
    """The command that runs it, with data that it can load. From now on this process locks its folder, past an exec."""
    program = find_program()
    address = machine.private_redis_socket
    if len(os.fsencode(address)) > _LONGEST_SOCKET_PATH:
        raise SettingsError(f"ROADIE_STATE_DIR is too long for a socket's path: {machine.state_dir}")
    try:
        address.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock = os.open(address.parent, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SettingsError("Roadie is already running on this machine for this ROADIE_DATA_DIR") from None
    except OSError as error:
        raise SettingsError(f"ROADIE_STATE_DIR is wrong: can't use {address.parent} ({error.strerror})") from None
    os.set_inheritable(lock, True)
    options = {
        "port": "0",
        "unixsocket": str(address),
        "unixsocketperm": "700",
        "dir": str(address.parent),
        "appendonly": "yes",
        "save": "",
        # Its housekeeping, ten times a second by default, is a good part of what an idle Roadie costs.
        "hz": "2",
        "logfile": "redis.log",
        "loglevel": "warning",
    }
    command = [program, *(word for name, value in options.items() for word in (f"--{name}", value))]
    set_aside_damage(command, address.parent)
    return command


def find_program() -> str:
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if not program:
        raise SettingsError("ROADIE_REDIS_URL is not set, and there is no redis-server on the PATH to start")
    if old := _TOO_OLD.search(subprocess.run([program, "--version"], capture_output=True, text=True).stdout):
        raise SettingsError(f"this machine has Redis {old[1]}, but Roadie needs 6.2 or later. Install a newer one")
    return program


def require_free(machine: MachineSettings) -> None:
    """Before any role starts, since they would all join the Roadie that is running."""
    if _is_listening(machine):
        raise SettingsError("Roadie is already running on this machine for this ROADIE_DATA_DIR")


def wait_until_listening(machine: MachineSettings) -> None:
    """Only to spare the log a round of warnings: the roles would wait for it themselves."""
    wait_for(lambda: _is_listening(machine), seconds=5, every=0.01)


def _is_listening(machine: MachineSettings) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.connect(str(machine.private_redis_socket))
        return True
    return False


def set_aside_damage(command: list[str], folder: Path) -> None:
    """Any other obstacle is only logged: the start then fails and is tried again, while playback goes on."""
    try:
        if (complaint := _try_start(command, folder, data=folder)) is None:
            return
        _rule_out_other_causes(command, folder)
        aside = folder / "damaged"
        with suppress(FileNotFoundError):
            shutil.rmtree(aside)
        aside.mkdir()
        for path in _data_files(folder):
            path.rename(aside / path.name)
    except OSError as error:
        log.error("the private Redis can't start; its data is kept", cause=str(error), folder=str(folder))
    else:
        log.warning("the private Redis's data is damaged, so it starts empty", moved_to=str(aside), cause=complaint)


def _rule_out_other_causes(command: list[str], folder: Path) -> None:
    """The data is to blame only if Redis may use its files, and starts without them."""
    for path in _data_files(folder):
        path.open("r+b").close()
    for subfolder in filter(Path.is_dir, folder.glob(_DATA)):
        tempfile.TemporaryFile(dir=subfolder).close()
    with tempfile.TemporaryDirectory(dir=folder) as empty:
        if (complaint := _try_start(command, folder, data=Path(empty))) is not None:
            raise ChildProcessError(complaint)


def _data_files(folder: Path) -> list[Path]:
    return [file for path in folder.glob(_DATA) for file in (path.iterdir() if path.is_dir() else [path])]


def _try_start(command: list[str], folder: Path, data: Path) -> str | None:
    """Redis's last words, or None if it came to answer. It listens where no role looks for it."""
    address = folder / "trial.sock"
    command = [*command, "--unixsocket", str(address), "--dir", str(data), "--logfile", ""]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as server:
        try:
            while not _answers(address):
                with suppress(subprocess.TimeoutExpired):
                    output, _ = server.communicate(timeout=0.005)
                    if -server.returncode in _STOPPED_FROM_OUTSIDE:
                        raise ChildProcessError(signal.strsignal(-server.returncode))
                    return _last_words(output)
            return None
        finally:
            server.kill()
            address.unlink(missing_ok=True)


def _last_words(output: str) -> str:
    lines = [_LOG_PREFIX.sub("", line).strip() for line in output.splitlines()]
    # A WARNING is advice on the kernel's settings, given at every start.
    return " ".join([line for line in lines if line and not line.startswith("WARNING")][-_LINES_OF_CAUSE:])


def _answers(address: Path) -> bool:
    """Redis listens before it loads, and says LOADING until it is done."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(str(address))
        probe.sendall(b"PING\r\n")
        return probe.recv(16).startswith(b"+PONG")
    return False
