"""Reads a song's id as a source and the steps that were taken from there."""

from dataclasses import replace
from functools import reduce

from roadie.model.keys import KEYS
from roadie.model.own_files import FILE_PREFIX
from roadie.model.tracks import Step, Track, is_external_id, is_youtube_id
from roadie.model.voices import VOICES

# In the order in which they are taken. A song has at most one of each kind.
_KINDS_OF_STEP: list[list[Step]] = [list(VOICES.values()), list(KEYS.values())]
_STEPS = {step.name: step for kind in _KINDS_OF_STEP for step in kind}


def last_step(external_id: str) -> tuple[str, Step] | None:
    """The id of the song that this one is made from, and the step. None for a song that comes from its source."""
    name, _, rest = external_id.partition("-")
    if step := _STEPS.get(name):
        return rest if is_youtube_id(rest) else rest.replace("-", ".", 1), step
    return None


def source_of(external_id: str) -> str:
    return source_of(last[0]) if (last := last_step(external_id)) else external_id


def steps_of(external_id: str) -> list[Step]:
    return [*steps_of(last[0]), last[1]] if (last := last_step(external_id)) else []


def songs_from(source_id: str) -> list[str]:
    """The id of every song that can be made from this source."""
    found = [source_id]
    for kind in _KINDS_OF_STEP:
        found += [step.id_after(it) for it in found for step in kind]
    return found


def is_song_id(text: str) -> bool:
    if not is_external_id(text):
        return False
    source_id = source_of(text)
    return (is_youtube_id(source_id) or source_id.startswith(FILE_PREFIX)) and text in songs_from(source_id)


def as_source(track: Track) -> Track:
    """Its id and name without its steps."""
    steps = reversed(steps_of(track.external_id))
    title = reduce(lambda title, step: step.title_before(title), steps, track.title)
    return replace(track, external_id=source_of(track.external_id), title=title)


def named_after(source: Track, track: Track) -> Track:
    """Under its source's name, with the remarks of its own steps."""
    named = reduce(lambda before, step: step.applied_to(before), steps_of(track.external_id), source)
    return replace(track, title=named.title, artist=named.artist)
