"""The runner's small pure decisions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadie.model.failures import Cause
from roadie.model.soundness import Lengths, find_problem
from workers.media.clips import window_for
from workers.media.loudness import PEAK_CEILING_DB, Loudness, correction
from workers.sources.youtube.errors import classify
from workers.sources.youtube.segment_index import read_index


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ERROR: [youtube] x: Video unavailable. This content isn't available, try again later.", Cause.RATE_LIMIT),
        ("ERROR: [youtube] x: Unable to download API page: HTTP Error 429: Too Many Requests", Cause.RATE_LIMIT),
        ("ERROR: [youtube] x: Video unavailable. It is not available in your country", Cause.REGION),
        ("ERROR: [youtube] x: This live event will begin in 3 hours.", Cause.NOT_STARTED),
        ("ERROR: [youtube] x: Join this channel to get access to members-only content", Cause.MEMBERS_ONLY),
        ("ERROR: [youtube] x: Requested format is not available. Use --list-formats", Cause.NO_STREAM),
        ("ERROR: [youtube] x: Unable to download API page: HTTP Error 503: Service Unavailable", Cause.NETWORK),
        ("ERROR: unable to write data: [Errno 28] No space left on device", Cause.DISK_FULL),
        ("ERROR: [youtube] x: The following content is not available on this app.", Cause.CLIENT_REFUSED),
        ("ERROR: [youtube] x: Video unavailable. Playback on other websites has been disabled", Cause.CLIENT_REFUSED),
        ("ERROR: [youtube] x: This video is no longer available due to a copyright claim by Captcha", Cause.COPYRIGHT),
        ("ERROR: [youtube] x: This live stream recording is not available.", Cause.LIVE),
        ("ERROR: [youtube] x: This video is unavailable", Cause.REMOVED),
        ("ERROR: [youtube] captcha_drm: something new", Cause.EXTRACTOR),
        ('ERROR: query "captcha: try again later" page 1: Unable to download API page: refused', Cause.NETWORK),
    ],
)
def test_the_cause_is_read_from_the_error_and_not_from_the_id_or_term(text, cause):
    assert classify(text).cause is cause


@pytest.mark.parametrize(
    "warning", ["[youtube] HTTP Error 503: Service Unavailable. Retrying (1/1)...", "[youtube] ssl_drm_429: Odd"]
)
def test_a_warning_that_cost_no_stream_is_no_cause(warning):
    assert classify("ERROR: [youtube] x: No video formats found!", [warning]).cause is Cause.NO_STREAM


@given(st.floats(-80, 0), st.floats(-60, 3))
def test_a_song_out_of_range_reaches_the_target_and_is_limited_only_if_it_would_clip(lufs, peak):
    filters = correction(Loudness(lufs, peak), -16)
    if -19 <= lufs <= -13 or lufs < -55:
        assert filters == []
    else:
        gain = float(filters[0].removeprefix("volume=").removesuffix("dB"))
        assert lufs + gain == pytest.approx(-16, abs=0.01)
        assert len(filters) == 1 + (lufs < -16 and peak + (-16 - lufs) > PEAK_CEILING_DB)


@given(st.floats(1, 5000))
def test_a_preview_lies_within_its_song_and_past_the_intro(seconds):
    window = window_for(seconds)
    assert window.seconds == min(seconds, 30)
    assert 0 <= window.start <= seconds - window.seconds
    assert seconds < 120 or window.start >= 30


@given(st.binary(max_size=80))
def test_a_broken_index_is_no_index(junk):
    index = read_index((len(junk) + 8).to_bytes(4) + b"sidx" + junk)
    assert index is None or index.segments


def test_verification_wants_both_streams_whole():
    counts = {"duration": "239.2", "nb_frames": "99", "nb_read_packets": "99"}
    video = {"codec_type": "video", "codec_name": "h264", **counts}
    audio = {"codec_type": "audio", "codec_name": "aac", **counts}
    both = Lengths(240, 240, 240)
    assert find_problem([video, audio], both) is None
    assert find_problem([video | {"duration": "200"}, audio], Lengths(240)) is None
    assert "it lasts 239.2 s of 300" in find_problem([video, audio], Lengths(300))
    assert find_problem([video | {"duration": "235"}, audio], both) is None
    assert "video stream lasts 225" in find_problem([video | {"duration": "225"}, audio], both)
    assert "no aac audio" in find_problem([video], both)
    assert "no h264 video" in find_problem([video | {"codec_name": "vp9"}, audio], both)
    assert "audio stream lasts 120" in find_problem([video, audio | {"duration": "120"}], both)
    assert "can't be read" in find_problem([video | {"nb_read_packets": "50"}, audio], both)
