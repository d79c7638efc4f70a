"""Lists, shows and cancels batches of preloads."""

import time

from roadie.base.text import counted
from roadie.cli.terminal import fail, say, warn
from roadie.model.failures import POLICIES, Cause
from roadie.preloads.batches import Batch, Preload, Preloads, PreloadState


def list_batches(preloads: Preloads) -> None:
    if not (batch_ids := preloads.open_ids()):
        say("No preloads are unfinished.")
    for batch in preloads.each(batch_ids, on_damage=warn):
        added = time.strftime("%Y-%m-%d %H:%M", time.localtime(batch.created_at))
        note = ", being cancelled" if preloads.is_cancelled(batch.id) else ""
        say(f"{batch.id}  {added}  {batch.origin}: {_counts(batch)}{note}")


def show_batch(preloads: Preloads, batch_id: str) -> None:
    batch = preloads.get(batch_id) or fail(f"There is no list {batch_id}. `roadie library preloads` shows them.")
    for preload in batch.preloads:
        if preload.state is not PreloadState.FAILED:
            say(describe(preload))
    summarise(batch)


def cancel_batches(preloads: Preloads, batch_ids: list[str]) -> None:
    if unknown := set(batch_ids) - set(preloads.open_ids()):
        fail(f"There is no unfinished list {min(unknown)}. `roadie library preloads` shows them.")
    for batch_id in batch_ids:
        preloads.cancel(batch_id)
    say(f"The poller will drop what is left of {counted(len(batch_ids), 'list')}. Songs that are ready stay.")


def summarise(batch: Batch) -> None:
    say(f"{_counts(batch)}.")
    for preload in batch.preloads:
        if preload.state is PreloadState.FAILED:
            say(describe(preload) + _remedy(preload))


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


def _counts(batch: Batch) -> str:
    counts = {state: batch.count(state) for state in ("ready", "failed", "cancelled")} | {"to go": batch.left}
    return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
