"""Checks a finished file. ffmpeg merges a silent or half-length stream without complaint."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from roadie.failures import Cause, Failure
from roadie.files import flush
from roadie.soundness import PROBE_ARGUMENTS, find_problem
from workers.runner.ffmpeg import ffprobe
from workers.runner.toolbox import Toolbox


def verify(_tools: Toolbox, media: Path, seconds: float) -> None:
    """Read every packet of the file, while it is written through to the disk."""
    with ThreadPoolExecutor(1) as background:
        flushed = background.submit(flush, media)
        streams = ffprobe(*PROBE_ARGUMENTS, media).get("streams", [])
    flushed.result()
    if problem := find_problem(streams, seconds):
        raise Failure(Cause.DAMAGED, detail=problem)
