"""`roadie up` against the stand-ins."""

import os
import signal
import subprocess
import time

from sandbox.installation import ROADIE, Installation, StackError

START_SECONDS = 90
STOP_SECONDS = 30


class Stack(Installation):
    """Runs every role for the length of a `with` block."""

    _up: subprocess.Popen[bytes] | None = None

    @property
    def process(self) -> subprocess.Popen[bytes]:
        if self._up is None:
            raise StackError("`roadie up` has not been started.")
        return self._up

    @property
    def pid(self) -> int:
        return self.process.pid

    def start(self) -> None:
        """Start `roadie up`, and wait until it has announced itself, polls and listens for media requests."""
        polls, deadline = len(self.letsdj.polls), time.monotonic() + START_SECONDS
        with self.log_file.open("ab") as log:
            self._up = subprocess.Popen(
                [*ROADIE, "up"],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Out of reach of the terminal's Ctrl-C, so that it gets one signal, from `stop`.
                process_group=0,
            )
        while not (self.letsdj.announcement and len(self.letsdj.polls) > polls and self.is_serving()):
            self.ensure_running()
            if time.monotonic() > deadline:
                raise StackError(f"`roadie up` was not ready within {START_SECONDS} s. Its log:\n{self.log}")
            time.sleep(0.05)

    def ensure_running(self) -> None:
        if (status := self.process.poll()) is not None:
            raise StackError(f"`roadie up` exited with status {status}. Its log:\n{self.log}")

    def stop(self) -> None:
        if self._up is None:
            return
        self._up.terminate()
        try:
            self._up.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._up.pid, signal.SIGKILL)
            self._up.wait()
