"""Shows the owner's lists: as they stand, and as the poller works through one."""

import os
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import typer
from redis import RedisError
from rich.console import Console
from rich.live import Live
from rich.text import Text

from roadie.base.text import clock, counted, printable
from roadie.cli.terminal import fail, say, warn
from roadie.model.failures import POLICIES, Cause
from roadie.model.links import Link
from roadie.model.purposes import Pool
from roadie.model.recipes import source_of, steps_of
from roadie.model.tracks import is_youtube_id
from roadie.monitoring.troubles import Finding
from roadie.preloads.batches import drop_jobs, forecast, whereabouts, with_true_names
from roadie.preloads.records import Batch, Preload, PreloadState
from roadie.services import Services

_INTERRUPTED = 128 + signal.SIGINT
_START_SECONDS = 10
_KEPT = "The list is kept, and goes on by itself when it can."


def list_batches(services: Services, *, finished: bool) -> None:
    preloads = services.preloads
    if not (batch_ids := preloads.finished_ids() + preloads.open_ids() if finished else preloads.current_ids()):
        say("There are no lists." if finished else "No list is being preloaded. --all shows finished lists too.")
    for batch in map(services.as_it_stands, preloads.each(batch_ids, on_damage=warn)):
        added = time.strftime("%Y-%m-%d %H:%M", time.localtime(batch.created_at))
        say(f"{batch.id}  {added}  {batch.origin}: {batch.tally}")


def _find(services: Services, batch_id: str) -> Batch:
    batch = services.preloads.get(batch_id) or fail(f"There is no list {batch_id}. See `roadie library preloads`.")
    return services.as_it_stands(batch)


def resume_batch(services: Services, batch_id: str) -> None:
    lines = _find(services, batch_id).resumed_lines() or fail(f"List {batch_id} has no stopped lines.")
    services.preloads.edit(batch_id, lines)
    say(f"Resumed {counted(len(lines), 'line')}. See how it goes with `roadie library preloads {batch_id}`.")


def dismiss_lines(services: Services, batch_id: str, numbers: list[int]) -> None:
    waiting = [it for it in _find(services, batch_id).preloads if it.needs_owner]
    if others := set(numbers) - {it.line for it in waiting}:
        fail(f"List {batch_id} has no unsure or failed line {min(others)}. Nothing was dismissed.")
    services.preloads.edit(batch_id, lines := [it.dismissed() for it in waiting if it.line in numbers or not numbers])
    say(f"Dismissed {counted(len(lines), 'line')}.")


def show_batch(services: Services, batch_id: str) -> None:
    batch = _find(services, batch_id)
    for preload in with_true_names(batch.preloads, services.index):
        if not preload.needs_owner:
            say(describe(preload))
    summarise(services, batch)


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


def summarise(services: Services, batch: Batch) -> None:
    say(f"{batch.tally}.")
    for preload in batch.preloads:
        if preload.needs_owner:
            show_in_full(services, preload)
    if batch.count(PreloadState.UNSURE):
        say(f"Choose for the unsure lines in the console, or drop them with `roadie library dismiss {batch.id}`.")


def show_in_full(services: Services, preload: Preload) -> None:
    say(describe(preload) + _remedy(preload))
    for number, track in enumerate(preload.choices if preload.state is PreloadState.UNSURE else (), start=1):
        song, steps = source_of(track.external_id), [step.asked_as for step in steps_of(track.external_id)]
        address = " ".join([Link("video", song).url if is_youtube_id(song) else song, *steps])
        length = f"{clock(track.duration_seconds)}, " if track.duration_seconds else ""
        say(f"  {number}. {track.name} ({length}{whereabouts(track.external_id, services.library)})  {address}")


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


def report_without_waiting(services: Services, batch: Batch) -> int:
    for preload in batch.preloads:
        say(describe(preload))
    if batch.is_open:
        warn(f"Roadie has the list. See how it goes with `roadie library preloads {batch.id}`.")
        if obstacle := services.checks.holding_up_lists(batch.needs):
            warn(f"{obstacle} {_KEPT}")
    return int(batch.count(PreloadState.FAILED) > 0)


def watch(services: Services, batch: Batch) -> int:
    try:
        if batch.is_open and (obstacle := lasting_obstacle(services, batch.needs)):
            summarise(services, batch)
            warn(f"{obstacle} {_KEPT}")
            return os.EX_TEMPFAIL
        say(f"Preloading {counted(len(batch.preloads), 'line')} as list {batch.id}.")
        batch = _follow(services, batch)
        if sys.stdin.isatty() and (chosen := ask_about_unsure(services, batch)):
            services.preloads.edit(batch.id, chosen)
            batch = _follow(services, batch.with_lines(chosen))
    except (KeyboardInterrupt, typer.Abort):
        warn(f"The preloads go on. To stop them: roadie library cancel {batch.id}")
        return _INTERRUPTED
    summarise(services, batch := services.as_it_stands(batch))
    return int(any(preload.state is not PreloadState.READY for preload in batch.preloads))


def lasting_obstacle(services: Services, pools: Collection[Pool]) -> Finding | None:
    """Roadie may be starting, so a missing role has a while to appear, and so does the next."""
    obstacle, since = services.checks.holding_up_lists(pools), time.monotonic()
    while obstacle and obstacle.verdict == "fail" and time.monotonic() - since < _START_SECONDS:
        time.sleep(0.1)
        if (latest := services.checks.holding_up_lists(pools)) != obstacle:
            obstacle, since = latest, time.monotonic()
    return obstacle


def ask_about_unsure(services: Services, batch: Batch) -> list[Preload]:
    chosen = []
    for preload in batch.preloads:
        if preload.state is PreloadState.UNSURE:
            show_in_full(services, preload)
            number = -1
            while not 0 <= number <= len(preload.choices):
                number = typer.prompt("Which is it? 0 is none", default=0, type=int)
            chosen += [preload.taking(preload.choices[number - 1])] if number else []
    return chosen


def _follow(services: Services, batch: Batch) -> Batch:
    """Print each step, below which a terminal shows what is downloading."""
    told_obstacle = told_pace = None
    with Live(console=Console(), transient=True, auto_refresh=False) as live:
        while batch.is_open:
            time.sleep(services.timings.poll_seconds / 2)
            before, batch = batch, _reread(services, batch)
            lines = _news(batch, before)
            obstacle = services.checks.holding_up_lists(batch.needs) if batch.is_open else None
            if obstacle and obstacle != told_obstacle:
                lines.append(f"Waiting. {obstacle}")
            told_obstacle = obstacle
            if not told_pace and (told_pace := _pace(services, batch)):
                lines.append(told_pace)
            for line in lines:
                live.console.print(Text(printable(line)), soft_wrap=True)
            if live.console.is_terminal:
                activity = printable(f"{_tally(batch)} {_activity(services, batch)}")
                live.update(Text(activity, no_wrap=True), refresh=True)
    return batch


def _reread(services: Services, batch: Batch) -> Batch:
    if not (latest := services.preloads.get(batch.id)):
        services.storage.require_mounted()
        fail(f"The file of list {batch.id} was deleted.")
    return latest


def _news(batch: Batch, before: Batch) -> list[str]:
    """A playlist's videos are news only as they end or come to rest."""
    states = {preload.key: preload.state for preload in before.preloads}
    videos = {preload.key: preload.external_id for preload in before.preloads}
    rests = {preload.key: preload.rests_until for preload in before.preloads}
    return [
        f"{_tally(batch)} {describe(preload)}"
        for preload in batch.preloads
        if preload.state not in (states.get(preload.key, PreloadState.FETCHING), PreloadState.CANCELLED)
        or preload.external_id != videos.get(preload.key, preload.external_id)
        or preload.rests_until not in (rests.get(preload.key), None)
    ]


def _tally(batch: Batch) -> str:
    return f"[{len(batch.preloads) - batch.left}/{len(batch.preloads)}]"


def _activity(services: Services, batch: Batch) -> str:
    try:
        overview = services.board.overview()
    except RedisError:
        return ""
    names = {batch.job_id(preload): preload.name for preload in batch.preloads if preload.is_open}
    running = [
        f"{work.phase or 'starting'} {names[job_id]}" + ("" if work.percent is None else f" {work.percent}%")
        for work in overview.running
        for job_id in work.job_ids
        if job_id in names
    ]
    return "; ".join(running) or (f"waiting to try again: {batch.setback}" if batch.setback else "waiting")


def _pace(services: Services, batch: Batch) -> str | None:
    with suppress(RedisError):
        if batch.left - batch.files_left > (pace := services.youtube_pace.outlook()).free:
            return forecast(batch.left, pace, batch.files_left)
    return None
