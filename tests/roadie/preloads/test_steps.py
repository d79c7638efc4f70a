"""How a list of preloads goes on through an outage."""

from dataclasses import replace

import pytest

from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome
from roadie.preloads.batches import Batch, Preload, PreloadState
from roadie.preloads.steps import MOST_RETRIES, after_outcome, next_up

PAUSE = 300
OUTAGE = Outcome.failed(Failure(Cause.NETWORK))
both_steps = pytest.mark.parametrize("state", [PreloadState.FETCHING, PreloadState.SEARCHING])


def batch_of(count, state):
    return Batch("batch", "a test", 0, tuple(Preload(str(line), line, "words", state) for line in range(count)))


def after(batch, failing, now):
    outcomes = {preload.key: OUTAGE for preload in failing}
    preloads = (new for old in batch.preloads for new in after_outcome(old, outcomes.get(old.key), now, PAUSE))
    return replace(batch, preloads=tuple(preloads))


@both_steps
def test_an_outage_halts_the_list_and_then_untried_lines_go_first(state):
    batch = batch_of(20, state)
    while running := next_up(batch):
        batch = after(batch, running, now=0)
    assert [preload.line for preload in batch.preloads if preload.is_resting] == [0, 1, 2, 3]
    assert all(preload.is_open for preload in batch.preloads)
    assert next_up(after(batch, [], now=PAUSE - 1)) == []
    assert next_up(after(batch, [], now=PAUSE))[0].line == 4


@both_steps
def test_one_resting_line_holds_up_no_other(state):
    batch = batch_of(20, state)
    assert next_up(after(batch, batch.preloads[:1], now=0))[0].line == 1


def test_each_try_is_a_new_job_and_the_last_one_fails_the_preload():
    batch, job_ids = batch_of(1, PreloadState.FETCHING), set()
    while running := next_up(batch):
        job_ids.add(batch.job_id(running[0]))
        batch = after(after(batch, running, now=0), [], now=PAUSE)
    assert len(job_ids) == 1 + MOST_RETRIES
    assert (batch.preloads[0].state, batch.preloads[0].cause) == (PreloadState.FAILED, Cause.NETWORK)
