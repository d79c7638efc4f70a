"""The step as its slot sees it: whether this machine can take it in time, and which words to draw."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from redis import RedisError

from roadie.base.text import song_name, span
from roadie.host import voice_model
from roadie.host.voice_model import Model
from roadie.letsdj.announcement import ANNOUNCED, time_limit
from roadie.model.failures import Cause, Failure
from roadie.model.purposes import Kind
from roadie.model.tracks import Track, split_remarks
from roadie.model.voices import VOICES, Picture, Voice
from roadie.settings.groups import SettingsError, VoiceSettings, load
from workers.attempt.attempt import Attempt
from workers.runner.handle import Runner
from workers.voice import lyrics, song

_LEFT = {Voice.OFF: 0, Voice.LOW: 10 ** (-12 / 20)}


@dataclass
class _Trial:
    """What this worker found when it started."""

    model: Model | None = None
    seconds_per_second: float = 0


_TRIAL = _Trial()


def try_model(runner: Runner) -> None:
    """Separate a sample, which also shows how fast this machine is. Raises SettingsError."""
    if not (model := voice_model.find()):
        raise SettingsError("a voice worker needs a model: run `roadie voice install`, or set ROADIE_VOICE_MODEL")
    try:
        _TRIAL.model, _TRIAL.seconds_per_second = model, runner.call(song.seconds_per_second, model)
    except Failure as failure:
        # sherpa-onnx ends the process over some files, after a line of its own in the log.
        reason = failure.detail.strip().rpartition("\n")[2]
        fix = "Check the free memory, and ROADIE_VOICE_MODEL; or delete the folder and run `roadie voice install`"
        raise SettingsError(f"the voice model in {model.files[0].parent} doesn't work ({reason}). {fix}") from None
    finally:
        runner.close()


def describe_speed() -> str:
    return f"The model works. Removing the voice from a four-minute song takes about {span(_seconds_for(240))}."


def take_step(voice: Voice, picture: Picture, attempt: Attempt, before: Track, media: Path, folder: Path) -> Path:
    assert _TRIAL.model
    _require_time(attempt, _seconds_for(before.duration_seconds or 0))
    # A guest judges a preview by its sound.
    draws = picture is Picture.GETS_WORDS and attempt.purpose.kind is Kind.FETCH
    try:
        screen = _screen(attempt, before) if draws else None
        attempt.wait_for_processor()
        options = (_TRIAL.model, _LEFT[voice], attempt.settings.target_lufs, screen)
        return attempt.runner.call(song.remove_voice, *options, media, folder)
    except Failure as failure:
        if failure.cause is Cause.WRONG_WORDS:
            with suppress(RedisError):  # Searches then offer it without words.
                attempt.services.unplayable.note(VOICES[Voice.OFF, picture].id_after(before.external_id))
        raise
    finally:
        attempt.runner.close()


def _seconds_for(song_seconds: float) -> float:
    return song_seconds * _TRIAL.seconds_per_second


def _require_time(attempt: Attempt, seconds: float) -> None:
    """Only the party's jobs have a limit."""
    announced = attempt.despite_outages(lambda: ANNOUNCED.read(attempt.services.redis))
    if announced and attempt.purpose.is_reported and seconds > (limit := time_limit(announced, attempt.purpose.kind)):
        attempt.leave_to_others()
        reason = f"The provider would need {span(seconds)} to remove this voice, and its limit is {span(limit)}."
        raise Failure(Cause.TOO_SLOW, reason)


def _screen(attempt: Attempt, track: Track) -> song.Screen:
    found = lyrics.look_up(attempt.services.redis, load(VoiceSettings).lyrics_url, track)
    if not (fitting := [it.lines for it in found if it.lasts_as_long_as(track)]):
        raise Failure(Cause.WRONG_WORDS, "The provider found no timed words for this recording.")
    name = song_name(track.artist, split_remarks(track.title)[0])
    return song.Screen(name=name, lyrics=fitting, height=min(attempt.settings.max_height, 720))
