"""Runs ffmpeg and ffprobe. They join the runner's process group, and so die with it, and its brake holds them."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from roadie.base.files import flush
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Phase
from roadie.model.soundness import PROBE_ARGUMENTS, Lengths, find_problem
from workers.runner.messages import BRAKE, Converted, Toolbox

BLOCK_BYTES = 1 << 20
_POSITION = re.compile(r"out_time_us=(\d+)\n")

_DAMAGE = re.compile(
    r"invalid data|invalid nal|moov atom|corrupt|truncat|partial file|end of file|ended prematurely|header missing"
    r"|error while decoding|codec parameters|not on whitelist|decoder.* not found|no decoder found|unsupported codec"
    r"|(not contain any|matches no) stream|failed to (find two|read frame size)"
    r'|"error": \{',  # ffprobe can't make the file out.
    re.IGNORECASE,
)

COPY_PICTURE = ("-c:v", "copy")
COPY_SOUND = ("-c:a", "copy")
# 8-bit 4:2:0 with even sides is what every phone and television decodes.
H264 = ("-c:v", "libx264", "-preset", "superfast", "-crf", "23", "-pix_fmt", "yuv420p")
# Flat colours pack well at the quickest settings.
FLAT_H264 = ("-c:v", "libx264", "-preset", "ultrafast", "-qp", "26", "-pix_fmt", "yuv420p", "-threads", "1")
ENCODE_PICTURE = (*H264, "-vf", "crop=trunc(iw/2)*2:trunc(ih/2)*2")
ENCODE_SOUND = ("-c:a", "aac", "-aac_coder", "fast", "-b:a", "192k")
AS_WEB_MP4 = ("-map_metadata", "-1", "-movflags", "+faststart", "-f", "mp4")

QUIETLY = ("ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-v", "error", "-y")
PROBE = ("ffprobe", "-v", "quiet", "-of", "json", "-show_error")

LOOK_SECONDS = 0.1

Arguments = tuple[str | Path, ...]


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
        output = self.output.read()
        if code < 0:
            raise Failure(Cause.CRASHED, detail=f"{self.name} died of signal {-code}")
        # ffmpeg can run out of disk while it moves the index, and still exit with 0.
        if code or "No space left" in output:
            detail = output[-2000:]
            cause = Cause.DAMAGED if _DAMAGE.search(detail) else Cause.FFMPEG
            raise Failure.in_output(detail) or Failure(cause, detail=detail)
        return output


def run(*arguments: str | Path, feed: Iterable[bytes] = (), log_level: str = "error") -> str:
    """Its log. `feed` is what `pipe:0` reads."""
    with started(*QUIETLY, "-v", log_level, *arguments) as program:
        return program.finish(feed)


@cache
def has_filter(name: str) -> bool:
    """Homebrew's plain ffmpeg lacks rubberband and subtitles."""
    return f" {name} " in run("-filters")


def seconds_written(progress: str) -> float:
    """The last position in what `-progress` printed, or 0."""
    return int([0, *_POSITION.findall(progress)][-1]) / 1e6


def probe(*arguments: str | Path) -> Any:
    with started(*PROBE, *arguments) as program:
        return json.loads(program.finish())


@contextmanager
def started(*command: str | Path) -> Iterator[Program]:
    # A file, because a full pipe of complaints would block the program while we are still feeding it.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output)
        except FileNotFoundError:
            raise Failure(Cause.INTERNAL, f"The provider has no {command[0]}.", "install ffmpeg") from None
        with process, BRAKE.holding(process):
            try:
                yield Program(str(command[0]), process, output)
            finally:
                process.kill()


@contextmanager
def progress_of(tools: Toolbox, seconds: float) -> Iterator[tuple[Arguments, Callable[[], None]]]:
    """The options for an ffmpeg that writes so many seconds, and a function that tells the slot if it has got on."""
    with tempfile.NamedTemporaryFile("r") as log:
        reached = 0.0

        def tell() -> None:
            nonlocal reached
            if (position := seconds_written(log.read())) > reached:
                reached = position
                tools.tell(Converted(int(100 * min(position / seconds, 1))))

        yield ("-progress", log.name, "-stats_period", "0.2"), tell


def convert(tools: Toolbox, seconds: float, slowest: Arguments, *others: Arguments) -> None:
    """Run ffmpeg once for each list of arguments, side by side."""
    with ExitStack() as stack:
        options, tell = stack.enter_context(progress_of(tools, seconds))
        programs = [stack.enter_context(started(*QUIETLY, *it)) for it in ((*options, *slowest), *others)]
        while (running := [it for it in programs if it.process.poll() is None]) and not any(map(_has_failed, programs)):
            with suppress(subprocess.TimeoutExpired):
                running[0].process.wait(LOOK_SECONDS)
            tell()
        for program in sorted(programs, key=_has_failed, reverse=True):
            program.finish()


def _has_failed(program: Program) -> bool:
    return bool(program.process.returncode)


@contextmanager
def verifier(tools: Toolbox, lengths: Lengths) -> Iterator[Callable[[Path], Path]]:
    """Gives a function that reads every packet of a file, and returns the file once it is known to be whole.

    ffmpeg merges a silent or half-length stream without complaint.
    ffprobe takes as long to start as to read a song, so it starts while the file is still being made.
    Reading from a pipe, it also fails unless the index comes first.
    """
    with started(*PROBE, *PROBE_ARGUMENTS, "pipe:0") as reader:

        def verified(media: Path) -> Path:
            tools.tell(Phase.VERIFYING)
            with ThreadPoolExecutor(1) as background, media.open("rb") as file:
                flushed = background.submit(flush, media)
                streams = json.loads(reader.finish(iter(lambda: file.read(BLOCK_BYTES), b""))).get("streams", [])
            flushed.result()
            if problem := find_problem(streams, lengths):
                raise Failure(Cause.DAMAGED, detail=problem)
            return media

        yield verified
