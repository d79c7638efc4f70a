import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.media.loudness import PEAK_CEILING_DB, Loudness, correction


@given(st.floats(-80, 0), st.floats(-60, 3))
def test_a_song_out_of_range_reaches_the_target_and_is_limited_only_if_it_would_clip(lufs, peak):
    filters = correction(Loudness(lufs, peak), -16)
    if -19 <= lufs <= -13 or lufs < -55:
        assert filters == []
    else:
        gain = float(filters[0].removeprefix("volume=").removesuffix("dB"))
        assert lufs + gain == pytest.approx(-16, abs=0.01)
        assert len(filters) == 1 + (lufs < -16 and peak + (-16 - lufs) > PEAK_CEILING_DB)
