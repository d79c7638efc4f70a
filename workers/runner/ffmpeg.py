"""Runs ffmpeg and ffprobe. They join the runner's process group, and so die with it."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from roadie.failures import Cause, Failure
from workers.runner.errors import classify

Arguments = Sequence[str | Path]

COPY_PICTURE = ("-c:v", "copy")
COPY_SOUND = ("-c:a", "copy")
# 8-bit 4:2:0 with even sides is what every phone and television decodes.
ENCODE_PICTURE = (
    *("-c:v", "libx264", "-preset", "superfast", "-crf", "23", "-pix_fmt", "yuv420p"),
    *("-vf", "crop=trunc(iw/2)*2:trunc(ih/2)*2"),
)
ENCODE_SOUND = ("-c:a", "aac", "-aac_coder", "fast", "-b:a", "192k", "-ac", "2")
AS_WEB_MP4 = ("-map_metadata", "-1", "-movflags", "+faststart", "-f", "mp4")


def ffmpeg(*arguments: str | Path, feed: Iterable[bytes] = (), log_level: str = "error") -> str:
    """Its log. `feed` is what `pipe:0` reads."""
    return _run(["ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-v", log_level, "-y", *arguments], feed)


def ffprobe(*arguments: str | Path) -> dict[str, Any]:
    return dict(json.loads(_run(["ffprobe", "-v", "quiet", "-of", "json", *arguments])))


def _run(command: Arguments, feed: Iterable[bytes] = ()) -> str:
    # A file, because a full pipe of complaints would block the program while we are still feeding it.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output)
        except FileNotFoundError:
            raise Failure(Cause.INTERNAL, f"The provider has no {command[0]}.", "install ffmpeg") from None
        assert process.stdin
        try:
            with suppress(BrokenPipeError), process.stdin:
                for block in feed:
                    process.stdin.write(block)
            process.wait()
        finally:
            process.kill()
            process.wait()
        output.seek(0)
        text = output.read()
    if process.returncode < 0:
        raise Failure(Cause.CRASHED, detail=f"{command[0]} died of signal {-process.returncode}")
    # ffmpeg can run out of disk while it moves the index, and still exit with 0.
    if process.returncode or "No space left" in text:
        failure = classify(text[-2000:], default=Cause.DAMAGED)
        on_disk = failure.cause in (Cause.DISK_FULL, Cause.STORAGE_UNWRITABLE)
        raise failure if on_disk else Failure(Cause.DAMAGED, detail=failure.detail)
    return text
