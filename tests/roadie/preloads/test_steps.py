"""How a list's lines go on, through an outage too."""

from dataclasses import replace

import pytest

from roadie.board.recent import Outlook
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome
from roadie.model.tracks import Track
from roadie.preloads.batches import forecast
from roadie.preloads.records import MOST_RETRIES, Batch, Preload, PreloadState, Run, after_outcome

PAUSE = 300
CUTS = tuple(Track(f"cut{number:08}", "A song") for number in range(3))
both_steps = pytest.mark.parametrize("state", [PreloadState.FETCHING, PreloadState.SEARCHING])


def batch_of(count, state):
    return Batch("batch", "a test", 0, tuple(Preload(str(line), line, "words", state) for line in range(count)))


def fail(run, preloads, cause=Cause.NETWORK):
    for preload in preloads:
        run.put(*after_outcome(preload, Outcome.failed(Failure(cause)), 0, PAUSE))


@both_steps
@pytest.mark.parametrize("cause", [Cause.NETWORK, Cause.EXTRACTOR, Cause.URL_REFUSED, Cause.SYNC_REFUSED])
def test_trouble_that_is_not_the_songs_halts_the_list_and_then_untried_lines_go_first(state, cause):
    run = Run(batch_of(20, state))
    while running := run.in_flight():
        fail(run, running, cause)
    assert [(it.line, it.is_resting, it.is_open) for it in run.moved.values()] == [(n, True, True) for n in range(4)]
    run.wake(PAUSE - 1)
    assert run.in_flight() == []
    run.wake(PAUSE)
    assert run.in_flight()[0].line == 4


@both_steps
def test_one_resting_line_holds_up_no_other(state):
    run = Run(batch_of(20, state))
    fail(run, run.in_flight()[:1])
    assert run.in_flight()[0].line == 1


def test_each_try_is_a_new_job_and_the_last_one_fails_the_preload():
    run, job_ids = Run(batch := batch_of(1, PreloadState.FETCHING)), set()
    while running := run.in_flight():
        job_ids.add(batch.job_id(running[0]))
        fail(run, running)
        run.wake(PAUSE)
    assert len(job_ids) == 1 + MOST_RETRIES
    assert (run.moved["0"].state, run.moved["0"].cause) == (PreloadState.FAILED, Cause.NETWORK)


def test_a_refused_video_gives_way_to_the_next_sure_cut():
    run, tried = Run(batch := batch_of(1, PreloadState.SEARCHING)), {}
    run.put(*after_outcome(*run.in_flight(), Outcome("done", results=CUTS), 0, PAUSE))
    while running := run.in_flight():
        tried[batch.job_id(running[0])] = running[0].external_id
        fail(run, running, Cause.COPYRIGHT)
    assert (list(tried.values()), run.moved["0"].cause) == ([it.external_id for it in CUTS], Cause.COPYRIGHT)


def test_an_unsure_line_fetches_nothing_and_holds_up_no_other():
    run = Run(batch_of(2, PreloadState.SEARCHING))
    run.put(*after_outcome(*run.in_flight(), Outcome("done", results=CUTS, is_unsure=True), 0, PAUSE))
    assert (run.moved["0"].state, run.moved["0"].choices) == (PreloadState.UNSURE, CUTS)
    assert [(it.line, it.state) for it in run.in_flight()] == [(1, PreloadState.SEARCHING)]


def test_the_forecast_follows_the_pace():
    pace = Outlook(per_hour=150, free=100, seconds_until_more=3000)
    assert forecast(60, pace) == "It should finish within 10 minutes."
    assert forecast(5000, pace).endswith("in about 33 hours.")
    assert forecast(1, replace(pace, free=0)).startswith("Waiting, as ROADIE_PRELOADS_PER_HOUR (150)")


def test_the_owners_files_are_not_held_to_youtubes_pace():
    songs = ["file.abc"] * 30 + ["key.up2-file-abc"] * 29 + ["dQw4w9WgXcQ"]
    batch = Batch(
        "batch", "a test", 0, tuple(Preload(it, 1, it, PreloadState.FETCHING, external_id=it) for it in songs)
    )
    pace = Outlook(per_hour=10, free=1, seconds_until_more=3000)
    assert forecast(batch.left, pace, batch.files_left) == "It should finish within 10 minutes."
