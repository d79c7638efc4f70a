"""What the owner has and does: `roadie up` with a model, a second fetch worker, a folder of files, and lists."""

import json
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from redis import Redis

from benchmarks.soak.plan import file_name, large_videos
from roadie.settings.groups import MachineSettings
from sandbox.cluster import QUICK_SETTINGS, Cluster, wait_until
from sandbox.collection import ffmpeg, write_pair
from sandbox.letsdj import LetsDj
from sandbox.voice import write_model
from sandbox.youtube import YouTube

SONG_SECONDS, CHANGED_SECONDS = 10, 7
PICTURE_ITAG = 136
"""Only a fetch downloads this stream. A preview takes a smaller picture."""
_SETTINGS = QUICK_SETTINGS | {
    "ROADIE_FETCH_CONCURRENCY": "2",
    "ROADIE_PREFETCH_MB_PER_HOUR": "5000",
    "ROADIE_PRELOADS_PER_HOUR": "100000",
    "ROADIE_LOG_FORMAT": "json",
}
_SLOTS = 7


class Home(Cluster):
    def __init__(self, letsdj: LetsDj, youtube: YouTube, files: int) -> None:
        super().__init__(letsdj, youtube, _SETTINGS)
        del self.environment["ROADIE_REDIS_URL"]
        machine = MachineSettings(data_dir=self.data_dir, state_dir=Path(self.environment["ROADIE_STATE_DIR"]))
        self.redis_folder = machine.private_redis_socket.parent
        self.redis = Redis.from_url(machine.redis_address, decode_responses=True, socket_timeout=5)
        self.environment["ROADIE_COLLECTION"] = str(self.folder / "files")
        self.environment["ROADIE_VOICE_MODEL"] = str(self.folder / "model")
        write_model(self.folder / "model")
        self.pair = write_pair(self.folder / "take", SONG_SECONDS)
        """Every file is a link to one of these, until it is changed."""
        self._other_pair = write_pair(self.folder / "retake", CHANGED_SECONDS)
        (self.folder / "files").mkdir()
        for number in range(files):
            self._link(self.pair, file_name(number))
        self.changed: set[str] = set()
        """The titles of files that were changed."""
        picture = _large_picture(self.folder / "large.mp4"), SONG_SECONDS
        youtube.videos.uploads |= {(video, PICTURE_ITAG): picture for video in large_videos(files)}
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

    def change_file(self, track: dict[str, str]) -> None:
        self._link(self._other_pair, f"{track['artist']} - {track['title']}")
        self.changed.add(track["title"])

    def _link(self, pair: list[Path], name: str) -> None:
        for part in pair:
            os.link(part, new := self.folder / "new")
            new.replace(self.folder / "files" / f"{name}{part.suffix}")

    def add_list(self, lines: list[str]) -> None:
        """It may be refused while the disk is away."""
        result = self.run("add", "--no-wait", *lines)
        if "not mounted" not in result.stderr:
            result.check_returncode()
            self.lists += 1


def _large_picture(path: Path) -> bytes:
    """Of 12 MB, which is more than the 10 MiB that yt-dlp asks for in one range."""
    rate = ("-b:v", "9600k", "-maxrate", "9600k", "-bufsize", "1M", "-x264-params", "nal-hrd=cbr")
    dash = ("-g", "50", "-pix_fmt", "yuv420p", "-movflags", "dash+global_sidx+frag_keyframe")
    ffmpeg(
        "-f", "lavfi", "-i", f"testsrc2=s=1280x720:r=10:d={SONG_SECONDS}", "-preset", "ultrafast", *rate, *dash, path
    )
    return path.read_bytes()
