"""What the owner has and does: `roadie up` with a second fetch worker beside it, a folder of files, and lists."""

import json
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from redis import Redis

from benchmarks.soak.plan import file_name
from roadie.settings.groups import MachineSettings
from sandbox.cluster import QUICK_SETTINGS, Cluster, wait_until
from sandbox.collection import write_pair
from sandbox.letsdj import LetsDj
from sandbox.youtube import YouTube

SONG_SECONDS = 10
_SETTINGS = QUICK_SETTINGS | {
    "ROADIE_FETCH_CONCURRENCY": "2",
    "ROADIE_PREFETCH_MB_PER_HOUR": "5000",
    "ROADIE_PRELOADS_PER_HOUR": "100000",
    "ROADIE_LOG_FORMAT": "json",
}
_SLOTS = 6


class Home(Cluster):
    def __init__(self, letsdj: LetsDj, youtube: YouTube, files: int) -> None:
        super().__init__(letsdj, youtube, _SETTINGS)
        del self.environment["ROADIE_REDIS_URL"]
        machine = MachineSettings(data_dir=self.data_dir, state_dir=Path(self.environment["ROADIE_STATE_DIR"]))
        self.redis_folder = machine.private_redis_socket.parent
        self.redis = Redis.from_url(machine.redis_address, decode_responses=True, socket_timeout=5)
        self.environment["ROADIE_COLLECTION"] = str(self.folder / "files")
        for part in write_pair(self.folder / "files" / file_name(0), SONG_SECONDS):
            for number in range(1, files):
                os.link(part, part.with_stem(file_name(number)))
        self.lists = 0
        self.ended = Counter[str]()
        """How often a fault has ended each role."""

    def start(self) -> None:
        self.up = self.role("up")
        wait_until(self.redis_answers, "Redis to start")
        self.second_worker = self.role("worker", "fetch")
        wait_until(lambda: self.letsdj.polls and self.is_serving() and self.slots() >= _SLOTS, "the roles", 90)

    def stop(self) -> None:
        for process in self.processes[:1]:
            process.terminate()
            process.wait()
        super().stop()

    def children(self) -> dict[str, psutil.Process]:
        """The roles that `roadie up` runs just now."""
        found = {}
        for child in psutil.Process(self.up.pid).children():
            with suppress(psutil.Error):
                if child.status() != psutil.STATUS_ZOMBIE:
                    name = "runners" if "workers.runner.parent" in child.cmdline() else child.name()
                    found[name.removeprefix("roadie-").removesuffix("-server")] = child
        return found

    def child(self, name: str) -> psutil.Process:
        return wait_until(lambda: self.children().get(name), f"the {name} role")

    def file_ids(self) -> dict[str, str]:
        """By name."""
        self.run("collection", "scan").check_returncode()
        files = map(json.loads, self.run("collection", "list", "--json").stdout.splitlines())
        return {Path(file["path"]).stem: file["id"] for file in files}

    def add_list(self, lines: list[str]) -> None:
        """It may be refused while the disk is away."""
        result = self.run("add", "--no-wait", *lines)
        if "not mounted" not in result.stderr:
            result.check_returncode()
            self.lists += 1
