"""Every source, in the order in which they are asked, and what each step does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from roadie.model.failures import Cause, Failure
from roadie.model.keys import KEYS
from roadie.model.tracks import Step, Track
from roadie.model.voices import VOICES
from workers.attempt.attempt import Attempt
from workers.media.sound import shift
from workers.sources.files.source import Files
from workers.sources.source import Source
from workers.sources.youtube.source import YouTube
from workers.voice.step import take_step

SOURCES: tuple[Source, ...] = (Files(videos=YouTube()), YouTube())


def _change_key(semitones: int, attempt: Attempt, _before: Track, media: Path, folder: Path) -> Path:
    attempt.wait_for_processor()
    return attempt.runner.call(shift, media, semitones, folder)


# Each makes a song or a clip in a folder, from the one before.
_STEPS: dict[Step, Callable[[Attempt, Track, Path, Path], Path]] = {
    **{step: partial(_change_key, semitones) for semitones, step in KEYS.items()},
    **{step: partial(take_step, *how) for how, step in VOICES.items()},
}


def source_for(attempt: Attempt, external_id: str) -> Source:
    return next(source for source in SOURCES if source.has(attempt, external_id))


def apply_step(attempt: Attempt, step: Step, before: Track, media: Path, folder: Path) -> Path:
    attempt.move_to(step.pool)
    try:
        return _STEPS[step](attempt, before, media, folder)
    except Failure as failure:
        if failure.cause is not Cause.DAMAGED:
            raise
        raise Failure(Cause.FFMPEG, detail=failure.detail) from None  # What went in had been verified.
