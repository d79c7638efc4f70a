"""The words of `working` reports."""

from hypothesis import given
from hypothesis import strategies as st

from roadie.model.jobs import BARE, Phase, Progress, Told, next_report

ORDER = ["starting", "downloading", "converting", "verifying", "finalizing"]

# Whatever a pipeline might do, even going backwards; and whether each report's answer came back.
steps = st.lists(
    st.tuples(st.booleans(), st.none() | st.sampled_from(Phase), st.none() | st.integers(-5, 120), st.booleans()),
    max_size=30,
)


def play(script, told=None):
    told, restarts, heard = told or Told(), 0, []
    for restart, phase, percent, arrives in script:
        restarts += restart
        progress = Progress(restarts, phase, percent)
        report = next_report(told, progress)
        if arrives:
            told = report.told
            heard.append((progress, report.body))
    return heard


@given(steps)
def test_phases_only_go_forward_between_retries(script):
    reached = -1
    for _, body in play(script):
        if body.get("phase") == "retrying":
            reached = ORDER.index("downloading")
        elif "phase" in body:
            assert ORDER.index(body["phase"]) >= reached
            reached = ORDER.index(body["phase"])


@given(steps)
def test_a_restart_is_named_before_anything_else_is_said(script):
    restarts = 0
    for progress, body in play(script):
        assert (body.get("phase") == "retrying") == (progress.restarts != restarts)
        restarts = progress.restarts


@given(steps)
def test_percent_is_measured_in_range_and_never_falls_within_a_phase(script):
    phase, shown = None, 0
    for progress, body in play(script):
        if body.get("phase", phase) != phase or body.get("phase") == "retrying":
            phase, shown = body["phase"], 0
        if "percent" in body:
            assert progress.percent is not None
            assert shown <= body["percent"] <= 100
            shown = body["percent"]


@given(steps)
def test_a_job_whose_history_was_lost_gets_no_phases(script):
    assert all(body == BARE for _, body in play(script, Told(forgotten=True)))


def test_downloading_may_start_from_zero_after_a_retry():
    script = [(0, Phase.DOWNLOADING, 80, 1), (1, Phase.STARTING, None, 1), (0, Phase.STARTING, None, 1)]
    bodies = [body for _, body in play([*script, (0, Phase.DOWNLOADING, 0, 1)])]
    assert bodies == [
        {"state": "working", "phase": "downloading", "percent": 80},
        {"state": "working", "phase": "retrying"},
        {"state": "working"},
        {"state": "working", "phase": "downloading", "percent": 0},
    ]
