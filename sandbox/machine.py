"""What the sandbox takes from this machine, while other sandboxes run on it: a folder and ports."""

import fcntl
import os
import random
import socket
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

# Below those that the system hands to any socket, so a port stays free until its program starts, or starts again.
_PORTS = range(20_000, 32_768)
_untried = iter(random.SystemRandom().sample(_PORTS, len(_PORTS)))


def users_folder() -> Path:
    folder = Path(tempfile.gettempdir()) / f"roadie-sandbox-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user. Set TMPDIR to a folder of your own.")
    return folder


def free_port() -> int:
    """No other sandbox gets it while this process lives."""
    claims = _claims()
    for port in _untried:
        with suppress(OSError):
            fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            socket.create_server(("127.0.0.1", port)).close()
            return port
    raise OSError(f"No port from {_PORTS.start} to {_PORTS.stop - 1} is free.")


def free_address() -> str:
    return f"127.0.0.1:{free_port()}"


@cache
def _claims() -> int:
    """A file with a lock on one byte for each port."""
    return os.open(users_folder() / "ports", os.O_WRONLY | os.O_CREAT, 0o600)
