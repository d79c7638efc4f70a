"""Each role as a process of its own, around a Redis with a password, so that any of them can be made to fail."""

import json
import os
import secrets
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from sandbox.installation import Installation, StackError
from sandbox.letsdj import LetsDj
from sandbox.machine import free_port
from sandbox.youtube import YouTube

T = TypeVar("T")

QUICK_SETTINGS = {
    "ROADIE_POLL_SECONDS": "0.2",
    "ROADIE_REPORT_SECONDS": "0.3",
    "ROADIE_KEEPALIVE_SECONDS": "1.5",
    "ROADIE_LEASE_SECONDS": "4",
    "ROADIE_STALL_SECONDS": "3",
    "ROADIE_RETRY_SECONDS": "0.1",
    "SANDBOX_CLOCK_SPEED": "10",
    "ROADIE_PAUSE_SECONDS": "4",
    "ROADIE_FETCH_CONCURRENCY": "1",
    "ROADIE_SEARCH_CONCURRENCY": "1",
    "ROADIE_PREVIEW_CONCURRENCY": "1",
    "ROADIE_SERVE_PROCESSES": "1",
    "ROADIE_PREFETCH_MB_PER_HOUR": "0",  # Or one test's preview would be downloading during the next.
}
"""Short intervals and small pools, to go with `quick_letsdj`."""


def quick_letsdj(host: str = "127.0.0.1") -> LetsDj:
    return LetsDj(host, quiet_seconds=12, report_seconds=0.3, silence_seconds=8)


def wait_until(condition: Callable[[], T | None], what: str = "the condition", seconds: float = 40) -> T:
    """The condition's first true value."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > give_up_at:
            raise TimeoutError(f"Waited {seconds:g} s for {what}.")
        time.sleep(0.02)
    return value


class Cluster(Installation):
    """Starts only Redis by itself. Every process leads its own group, and all of them share one log."""

    def __init__(self, letsdj: LetsDj, youtube: YouTube, settings: Mapping[str, str] | None = None) -> None:
        self.redis_host, self._redis_port, self._redis_password = "127.0.0.1", str(free_port()), secrets.token_hex(8)
        super().__init__(letsdj, youtube, {"ROADIE_REDIS_URL": self.redis_url(self.redis_host), **(settings or {})})
        self.youtube = youtube
        self.redis = Redis.from_url(
            self.redis_url(self.redis_host), decode_responses=True, socket_timeout=5, retry=Retry(NoBackoff(), 1)
        )
        self.processes: list[subprocess.Popen[bytes]] = []

    def redis_url(self, host: str) -> str:
        return f"redis://:{self._redis_password}@{host}:{self._redis_port}/0"

    def start(self) -> None:
        self.start_redis()

    def start_redis(self, *more_hosts: str, folder: Path = Path()) -> None:
        """Again after it has ended, it comes back with its data."""
        options = ["--port", self._redis_port, "--requirepass", self._redis_password, "--appendonly", "yes"]
        options += ["--dir", str(folder)]
        self.redis_server = self.spawn(
            ["redis-server", *options, "--save", "", "--logfile", "redis.log", "--bind", self.redis_host, *more_hosts]
        )
        wait_until(self.redis_answers, "Redis to start")

    def role(self, *arguments: str, prefix: Sequence[str] = (), **settings: str) -> subprocess.Popen[bytes]:
        """Start `roadie ARGUMENTS`, behind a command such as `ip netns exec` if given, without waiting for it."""
        return self.spawn([*prefix, *self.command(*arguments)], **settings)

    def run_roles(self, *names: str) -> Self:
        """Start the poller, and "serve" or any pools, and wait until they are ready."""
        polls, slots = len(self.letsdj.polls), self.slots()
        self.poller = self.role("poller")
        self.roles = {name: self.role(name) if name == "serve" else self.role("worker", name) for name in names}
        pools = [name for name in names if name != "serve"]
        slots += sum(int(self.environment.get(f"ROADIE_{name.upper()}_CONCURRENCY", 1)) for name in pools)

        def is_ready() -> bool:
            if any(process.poll() is not None for process in (self.poller, *self.roles.values())):
                raise StackError(f"A role exited. The log:\n{self.log}")
            is_serving = "serve" not in names or self.is_serving()
            return len(self.letsdj.polls) > polls and self.slots() >= slots and is_serving

        wait_until(is_ready, "the roles to start", 90)
        return self

    def slots(self) -> int:
        """Those of the workers that have checked in, which each does once its runners are warm."""
        return sum(json.loads(text)[1]["slots"] for text in self.redis.hvals("roadie:check-ins"))

    def spawn(self, command: Sequence[str], **settings: str) -> subprocess.Popen[bytes]:
        with self.log_file.open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment | settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        self.processes.append(process)
        return process

    def stop(self) -> None:
        for process in reversed(self.processes):
            with suppress(ProcessLookupError, PermissionError):
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.redis.close()

    def redis_answers(self) -> bool:
        with suppress(RedisError):
            return bool(self.redis.ping())
        return False
