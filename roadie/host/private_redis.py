"""The Redis that `roadie up` runs: on a socket that only its owner can open, and kept on the local disk."""

import fcntl
import os
import shutil
import socket
import time
from contextlib import suppress

from roadie.host.redis_trial import set_aside_damage
from roadie.settings.groups import MachineSettings, SettingsError

# The limit of a Unix socket's path on macOS, which is the lower one.
_LONGEST_SOCKET_PATH = 103


def claim(machine: MachineSettings) -> list[str]:
    """The command that runs it, with data that it can load. From now on this process locks its folder, past an exec."""
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if not program:
        raise SettingsError("ROADIE_REDIS_URL is not set, and there is no redis-server on the PATH to start")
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


def require_free(machine: MachineSettings) -> None:
    """Before any role starts, since they would all join the Roadie that is running."""
    if _is_listening(machine):
        raise SettingsError("Roadie is already running on this machine for this ROADIE_DATA_DIR")


def wait_until_listening(machine: MachineSettings, seconds: float = 5) -> None:
    """Only to spare the log a round of warnings: the roles would wait for it themselves."""
    give_up_at = time.monotonic() + seconds
    while not _is_listening(machine) and time.monotonic() < give_up_at:
        time.sleep(0.01)


def _is_listening(machine: MachineSettings) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.connect(str(machine.private_redis_socket))
        return True
    return False
