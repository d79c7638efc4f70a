"""A batch as the owner should see it: with the library's truth, and when it should end."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from redis import RedisError

from roadie.base.text import span
from roadie.board.recent import Outlook, Titles
from roadie.library.index import Index
from roadie.library.songs import Library
from roadie.preloads.records import Batch, Preload, PreloadState

# On a home line, with the search.
_SECONDS_FOR_A_SONG = 10
_HOUR = 3600


def with_true_states(batch: Batch, index: Index, library: Library) -> Batch:
    """A song may arrive just after a Stop, and be removed long after it was ready."""
    ended = [it for it in batch.preloads if it.external_id and it.state in (PreloadState.READY, PreloadState.CANCELLED)]
    listed: set[str] = set()
    with suppress(RedisError):
        listed = index.present([str(it.external_id) for it in ended])

    def state(preload: Preload) -> PreloadState:
        if preload.external_id in listed:
            return PreloadState.READY
        # The index may be away, or being rebuilt.
        is_gone = preload.state is PreloadState.READY and not library.find(str(preload.external_id))
        return PreloadState.REMOVED if is_gone else preload.state

    return batch.with_lines(replace(it, state=true) for it in ended if (true := state(it)) is not it.state)


def with_true_origin(batch: Batch, index: Index, titles: Titles) -> Batch:
    """A list that is one link goes by its song's name."""
    if [it.text for it in batch.preloads] != [batch.origin] or not (song := batch.preloads[0].external_id):
        return batch
    tracks = {}
    with suppress(RedisError):
        tracks = index.get([song]) or titles.get([song])
    return replace(batch, origin=tracks.get(song, batch.preloads[0]).name)


def with_true_names(preloads: Sequence[Preload], index: Index) -> list[Preload]:
    tracks = {}
    with suppress(RedisError):
        preloads = [replace(it, choices=tuple(index.named(it.choices))) if it.needs_owner else it for it in preloads]
        tracks = index.get([it.external_id for it in preloads if it.external_id])
    return [it.named(tracks[it.external_id]) if it.external_id in tracks else it for it in preloads]


def forecast(left: int, pace: Outlook) -> str:
    """At most so long, since a song that is in the library already takes no time."""
    if not pace.per_hour or left <= pace.free:
        return f"It should finish within {span(max(left * _SECONDS_FOR_A_SONG, 60))}."
    hours, last = divmod(left - pace.free - 1, pace.per_hour)
    seconds = pace.seconds_until_more + hours * _HOUR + (last + 1) * _SECONDS_FOR_A_SONG
    when = f"{seconds / _HOUR:.0f} hours" if seconds > 2 * _HOUR else f"{seconds // 60 + 1:.0f} minutes"
    why = f"ROADIE_PRELOADS_PER_HOUR ({pace.per_hour}) keeps YouTube from blocking the party"
    return f"{why if pace.free else f'Waiting, as {why}'}. It should finish in about {when}."
