"""The slot's end of a runner."""

import os
import pickle
import select
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from roadie.host.processes import command
from roadie.host.ytdlp_releases import arguments_for, environment_for, holding, installed_upgrade
from roadie.model.failures import Cause, Failure
from workers.runner.messages import Call, Gate, News, Reply, Toolbox

P = ParamSpec("P")
R = TypeVar("R")

# The last guard against a hung ffmpeg or JavaScript runtime, for preloads, which have no time limit.
_LONGEST_SILENCE_SECONDS = 1800
_LOOK_SECONDS = 0.1
_FORK_SECONDS = 30


def _stay_cold(_tools: Toolbox) -> None:
    """For a runner that makes one call."""


@dataclass(eq=False, repr=False)  # Its options may hold a password.
class Runner:
    """One thread makes the calls. Any thread may `interrupt` one, or move the gate."""

    ytdlp_args: str
    stall_seconds: float
    state_dir: Path
    warm_up: Callable[[Toolbox], None] = _stay_cold
    parent: socket.socket | None = None
    """It reaches a process that forks runners. Without one, each is started afresh."""

    def __post_init__(self) -> None:
        self._pid: int | None = None
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._connection: Connection | None = None
        self._upgrade: Path | None = None
        self._is_calling = False
        self._is_interrupted = False
        self._is_killed = False
        self._gate_is_open = True
        self._patience: Callable[[], float] = lambda: _LONGEST_SILENCE_SECONDS
        self.on_progress: Callable[[News], None] = lambda _: None

    def refresh(self) -> bool:
        """Between attempts: replace a runner that is dead, or older than the installed yt-dlp. True if it did."""
        with self._lock:
            self._is_interrupted, self._gate_is_open = False, True
            upgrade = installed_upgrade(self.state_dir)
            # An idle runner says nothing, unless by hanging up.
            if self._connection and not self._connection.poll() and upgrade == self._upgrade:
                return False
            self.close()
            self._start(upgrade)
            return True

    def call(self, function: Callable[Concatenate[Toolbox, P], R], /, *arguments: P.args, **keywords: P.kwargs) -> R:
        """Run a function in the runner. Raises Failure."""
        try:
            reply = self._exchange(Call(function, arguments, keywords))
        except (EOFError, OSError):
            reply = Reply(failure=Failure(Cause.CRASHED, detail="the runner died"), spent=True)
        except BaseException:
            # The call is still under way, and its reply would be taken for the next call's.
            self.close()
            raise
        finally:
            with self._lock:
                self._is_calling = False
        # It may have replied just before it was killed, and would look alive for a moment longer.
        if reply.spent or self._is_killed:
            self.close()
        if reply.failure:
            raise reply.failure
        result: R = reply.value
        return result

    @contextmanager
    def patience(self, seconds: Callable[[], float]) -> Iterator[None]:
        """A call fails as timed out once it has said nothing for so long, not counting pauses."""
        before, self._patience = self._patience, seconds
        try:
            yield
        finally:
            self._patience = before

    def set_gate(self, is_open: bool) -> None:
        with self._lock, suppress(OSError):
            if is_open != self._gate_is_open:
                self._gate_is_open = is_open
                self._send(Gate(is_open))

    def interrupt(self) -> None:
        """Fail the call under way and any later one, until `refresh`. An idle runner stays warm."""
        with self._lock:
            self._is_interrupted = True
            if self._is_calling:
                self._kill_group()
                self._is_killed = True

    def close(self) -> None:
        with self._lock:
            self._kill_group()
            if self._process:
                with suppress(subprocess.TimeoutExpired):  # A call to a disk that hangs may outlast any signal.
                    self._process.wait(1)
            if self._connection:
                self._connection.close()
            self._process = self._connection = self._pid = None
            self._is_killed = False

    def _exchange(self, call: Call) -> Reply:
        with self._lock:
            if self._is_interrupted:
                return Reply(failure=Failure(Cause.CRASHED, detail="the attempt was interrupted"))
            if not self._connection:
                self._start(installed_upgrade(self.state_dir))
            self._is_calling = True
            connection = self._send(Gate(self._gate_is_open))
            connection.send(call)
        silent_seconds = 0.0
        while silent_seconds < self._patience():
            if self._is_killed:
                raise EOFError
            if not connection.poll(_LOOK_SECONDS):
                silent_seconds += _LOOK_SECONDS if self._gate_is_open else 0
            elif isinstance(message := connection.recv(), Reply):
                return message
            else:
                silent_seconds = 0
                self.on_progress(message)
        return Reply(failure=Failure(Cause.TIMEOUT, detail=f"no answer within {silent_seconds:.0f} s"), spent=True)

    def _send(self, message: Any) -> Connection:
        if self._connection is None:
            raise BrokenPipeError
        self._connection.send(message)
        return self._connection

    def _start(self, upgrade: Path | None) -> None:
        setup = (arguments_for(upgrade, self.ytdlp_args), self.stall_seconds, self.warm_up)
        ours, theirs = socket.socketpair()
        with theirs:
            if self.parent:
                socket.send_fds(self.parent, [pickle.dumps(setup)], [theirs.fileno()])
            else:
                self._spawn(theirs, upgrade)
        if self.parent:
            if not select.select([ours], [], [], _FORK_SECONDS)[0]:
                ours.close()
                return
            self._pid = int.from_bytes(ours.recv(4))
        self._connection, self._upgrade = Connection(ours.detach()), upgrade
        # Over the socket, since the options may hold a proxy's password, and anyone can read a command line.
        with suppress(OSError):
            self._send(setup)

    def _spawn(self, theirs: socket.socket, upgrade: Path | None) -> None:
        with holding(upgrade) as held:
            self._process = subprocess.Popen(
                command("workers.runner", str(theirs.fileno())),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), *held],
                env=environment_for(upgrade),
                start_new_session=True,
            )
        self._pid = self._process.pid

    def _kill_group(self) -> None:
        if self._pid:
            # macOS answers EPERM for a group of zombies.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)
