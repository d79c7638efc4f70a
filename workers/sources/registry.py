"""Every source, in the order in which they are asked, and what each step does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from roadie.model.failures import Cause, Failure
from roadie.model.keys import KEYS
from roadie.model.tracks import Step
from workers.attempt.attempt import Attempt
from workers.media.sound import shift
from workers.sources.files.source import Files
from workers.sources.source import Source
from workers.sources.youtube.source import YouTube

SOURCES: tuple[Source, ...] = (Files(videos=YouTube()), YouTube())

# Each runs in the runner, and makes a song or a clip in a folder from the one before.
_STEPS: dict[Step, Callable[..., Path]] = {step: partial(shift, semitones=it) for it, step in KEYS.items()}


def source_for(attempt: Attempt, external_id: str) -> Source:
    return next(source for source in SOURCES if source.has(attempt, external_id))


def apply_step(attempt: Attempt, step: Step, before: Path, folder: Path) -> Path:
    attempt.wait_for_processor()
    try:
        return attempt.runner.call(_STEPS[step], song=before, folder=folder)
    except Failure as failure:
        if failure.cause is not Cause.DAMAGED:
            raise
        raise Failure(Cause.FFMPEG, detail=failure.detail) from None  # What went in had been verified.
