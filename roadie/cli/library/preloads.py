"""Lists, shows and cancels batches of preloads."""

import time

from redis import RedisError

from roadie.base.text import clock, counted
from roadie.cli.terminal import fail, say, warn
from roadie.model.failures import POLICIES, Cause
from roadie.model.keys import original_of, with_key
from roadie.model.links import Link
from roadie.model.tracks import is_youtube_id
from roadie.preloads.batches import drop_jobs
from roadie.preloads.outlook import with_true_names
from roadie.preloads.records import Batch, Preload, PreloadState
from roadie.services import Services


def list_batches(services: Services, *, finished: bool) -> None:
    preloads = services.preloads
    if not (batch_ids := (preloads.finished_ids() if finished else []) + preloads.open_ids()):
        say("There are no lists." if finished else "No preloads are unfinished. --all shows finished lists too.")
    for batch in map(services.as_it_stands, preloads.each(batch_ids, on_damage=warn)):
        added = time.strftime("%Y-%m-%d %H:%M", time.localtime(batch.created_at))
        say(f"{batch.id}  {added}  {batch.origin}: {batch.tally}")


def show_batch(services: Services, batch_id: str) -> None:
    batch = services.preloads.get(batch_id) or fail(f"There is no list {batch_id}. See `roadie library preloads`.")
    batch = services.as_it_stands(batch)
    for preload in with_true_names(batch.preloads, services.index):
        if not preload.needs_owner:
            say(describe(preload))
    summarise(batch)


def cancel_batches(services: Services, batch_ids: list[str]) -> None:
    if unknown := set(batch_ids) - set(services.preloads.open_ids()):
        fail(f"There is no unfinished list {min(unknown)}. `roadie library preloads` shows them.")
    for batch_id in batch_ids:
        services.preloads.cancel(batch_id)
    try:
        drop_jobs(services.board, batch_ids)
    except RedisError:
        warn("Redis is not answering, so songs that had started may go on until Redis and the poller are running.")
    say(f"Stopped {counted(len(batch_ids), 'list')}. Songs that are ready stay.")


def summarise(batch: Batch) -> None:
    say(f"{batch.tally}.")
    for preload in batch.preloads:
        if preload.needs_owner:
            show_in_full(preload)
    if batch.count(PreloadState.UNSURE):
        say("Choose for the unsure lines in the console, or add the right one's link.")


def show_in_full(preload: Preload) -> None:
    say(describe(preload) + _remedy(preload))
    for number, track in enumerate(preload.choices if preload.state is PreloadState.UNSURE else (), start=1):
        song, semitones = original_of(track.external_id)
        address = with_key(Link("video", song).url if is_youtube_id(song) else song, semitones)
        say(f"  {number}. {track.name} ({clock(track.duration_seconds or 0)})  {address}")


def describe(preload: Preload) -> str:
    """What was asked for, the song that it led to, and how it stands."""
    match = f" -> {preload.name} ({preload.external_id})" if preload.title else ""
    error = f": {preload.error}" if preload.error else ""
    line = f"line {preload.line}: {preload.text}{match}{error}"
    if preload.is_resting:
        return f"waiting   {line} Roadie will try again.{_remedy(preload)}"
    return f"{preload.state:<9} {line}"


def _remedy(preload: Preload) -> str:
    return f" {POLICIES[preload.cause].remedy}" if preload.cause not in (None, Cause.BAD_REQUEST) else ""
