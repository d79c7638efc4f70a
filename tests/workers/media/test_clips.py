from hypothesis import given
from hypothesis import strategies as st

from workers.media.clips import window_for


@given(st.floats(1, 5000))
def test_a_preview_lies_within_its_song_and_past_the_intro(seconds):
    window = window_for(seconds)
    assert window.seconds == min(seconds, 30)
    assert 0 <= window.start <= seconds - window.seconds
    assert seconds < 120 or window.start >= 30
