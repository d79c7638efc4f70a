"""Checks a finished file. ffmpeg merges a silent or half-length stream without complaint."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from roadie.base.files import flush
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Phase
from roadie.model.soundness import PROBE_ARGUMENTS, Lengths, find_problem
from workers.media.ffmpeg import BLOCK_BYTES, PROBE, started
from workers.runner.messages import Toolbox


@contextmanager
def verifier(tools: Toolbox, lengths: Lengths) -> Iterator[Callable[[Path], Path]]:
    """Gives a function that reads every packet of a file, and returns the file once it is known to be whole.

    ffprobe takes as long to start as to read a song, so it starts while the file is still being made.
    Reading from a pipe, it also fails unless the index comes first.
    """
    with started(*PROBE, *PROBE_ARGUMENTS, "pipe:0") as probe:

        def verified(media: Path) -> Path:
            tools.tell(Phase.VERIFYING)
            with ThreadPoolExecutor(1) as background, media.open("rb") as file:
                flushed = background.submit(flush, media)
                streams = json.loads(probe.finish(iter(lambda: file.read(BLOCK_BYTES), b""))).get("streams", [])
            flushed.result()
            if problem := find_problem(streams, lengths):
                raise Failure(Cause.DAMAGED, detail=problem)
            return media

        yield verified
