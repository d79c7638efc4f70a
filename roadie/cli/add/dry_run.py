"""`roadie add --dry-run`: searches for each line, and stores and downloads nothing."""

import os
import time
from dataclasses import replace

from roadie.cli.add.progress import lasting_obstacle
from roadie.cli.library.preloads import show_in_full
from roadie.cli.terminal import say, warn
from roadie.model.jobs import Kind
from roadie.preloads.batches import new_batch
from roadie.preloads.lists import Wish
from roadie.preloads.records import PreloadState
from roadie.preloads.steps import MOST_RETRIES, after_outcome, job_for
from roadie.services import Services

_SEARCH_SECONDS = 120


def show_choices(services: Services, wishes: list[Wish]) -> int:
    """The exit code."""
    batch, troubled = new_batch(wishes, "a dry run"), 0
    if Kind.SEARCH in batch.needs and (
        obstacle := lasting_obstacle(lambda: services.checks.holding_up_lists([Kind.SEARCH]))
    ):
        warn(str(obstacle))
        return os.EX_TEMPFAIL
    for line in batch.preloads:
        preloads = [line]
        if line.state is PreloadState.SEARCHING:
            outcome = services.ask(replace(job_for(batch, line), timeout_seconds=_SEARCH_SECONDS))
            preloads = after_outcome(replace(line, retries=MOST_RETRIES), outcome, time.time(), 0)
        for preload in preloads:
            troubled += preload.needs_owner
            if preload.needs_owner:
                show_in_full(preload)
            else:
                song = f"{preload.name} ({preload.external_id})" if preload.title else preload.external_id
                say(f"take      line {preload.line}: {preload.text} -> {song}")
    say("Nothing was downloaded.")
    return int(troubled > 0)
