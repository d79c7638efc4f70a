"""Runs ffmpeg and ffprobe. They join the runner's process group, and so die with it."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from roadie.model.failures import Cause, Failure

BLOCK_BYTES = 1 << 20
_POSITION = re.compile(r"out_time_us=(\d+)\n")

_DISK_SIGNS = {
    "No space left": Cause.DISK_FULL,
    "quota exceeded": Cause.DISK_FULL,
    "Read-only file system": Cause.STORAGE_UNWRITABLE,
}

COPY_PICTURE = ("-c:v", "copy")
COPY_SOUND = ("-c:a", "copy")
# 8-bit 4:2:0 with even sides is what every phone and television decodes.
H264 = ("-c:v", "libx264", "-preset", "superfast", "-crf", "23", "-pix_fmt", "yuv420p")
ENCODE_PICTURE = (*H264, "-vf", "crop=trunc(iw/2)*2:trunc(ih/2)*2")
ENCODE_SOUND = ("-c:a", "aac", "-aac_coder", "fast", "-b:a", "192k")
AS_WEB_MP4 = ("-map_metadata", "-1", "-movflags", "+faststart", "-f", "mp4")


QUIETLY = ("ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-v", "error", "-y")


@dataclass(frozen=True)
class Program:
    name: str
    process: subprocess.Popen[bytes]
    output: IO[str]

    def finish(self, feed: Iterable[bytes] = ()) -> str:
        """Feed it its input, and return its output."""
        assert self.process.stdin
        with suppress(BrokenPipeError), self.process.stdin:
            self.process.stdin.writelines(feed)
        code = self.process.wait()
        self.output.seek(0)
        return _checked(self.name, code, self.output.read())


def ffmpeg(*arguments: str | Path, feed: Iterable[bytes] = (), log_level: str = "error") -> str:
    """Its log. `feed` is what `pipe:0` reads."""
    with started(*QUIETLY, "-v", log_level, *arguments) as program:
        return program.finish(feed)


def seconds_written(progress: str) -> float:
    """The last position in what `-progress` printed, or 0."""
    return int([0, *_POSITION.findall(progress)][-1]) / 1e6


def probe(*arguments: str | Path) -> Any:
    with started("ffprobe", "-v", "quiet", "-of", "json", *arguments) as program:
        return json.loads(program.finish())


@contextmanager
def started(*command: str | Path) -> Iterator[Program]:
    # A file, because a full pipe of complaints would block the program while we are still feeding it.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output)
        except FileNotFoundError:
            raise Failure(Cause.INTERNAL, f"The provider has no {command[0]}.", "install ffmpeg") from None
        with process:
            try:
                yield Program(str(command[0]), process, output)
            finally:
                process.kill()


def _checked(program: str, code: int, output: str) -> str:
    if code < 0:
        raise Failure(Cause.CRASHED, detail=f"{program} died of signal {-code}")
    # ffmpeg can run out of disk while it moves the index, and still exit with 0.
    if code or "No space left" in output:
        cause = next((cause for sign, cause in _DISK_SIGNS.items() if sign in output), Cause.DAMAGED)
        raise Failure(cause, detail=output[-2000:])
    return output
