import subprocess
from array import array
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import probe, toolbox
from workers.media import ffmpeg, sound
from workers.media import ffmpeg as ffmpeg_module
from workers.media.ffmpeg import ENCODE_SOUND
from workers.media.sound import PEAK_CEILING_DB, Loudness, correction, encode_in_parts

SECONDS = 6
# A chord, with a drum often enough that short windows meet the joins.
MUSIC = "0.2*sin(2*PI*441*t)+0.1*sin(2*PI*1234*t)+0.3*sin(2*PI*3000*t)*exp(-300*mod(t,0.083))"
RATE = 44100


@given(st.floats(-80, 0), st.floats(-60, 3))
def test_a_song_out_of_range_reaches_the_target_and_is_limited_only_if_it_would_clip(lufs, peak):
    filters = correction(Loudness(lufs, peak), -16)
    if -19 <= lufs <= -13 or lufs < -55:
        assert filters == []
    else:
        gain = float(filters[0].removeprefix("volume=").removesuffix("dB"))
        assert lufs + gain == pytest.approx(-16, abs=0.01)
        assert len(filters) == 1 + (lufs < -16 and peak + (-16 - lufs) > PEAK_CEILING_DB)


def samples(path):
    return array("f", subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, "-f", "f32le", "-"]))


def test_the_parts_join_in_time_and_with_no_more_error_than_one_coder_makes(tmp_path):
    ffmpeg.run("-f", "lavfi", "-i", f"aevalsrc='{MUSIC}':s=44100:d={SECONDS}", wave := tmp_path / "sound.wav")
    wanted = [it / 2 for it in samples(wave)]

    def worst_error(parts):
        heard = samples(encode_in_parts(wave, ["volume=0.5"], SECONDS, parts))
        assert 0 <= len(heard) - len(wanted) < 1024
        # The first frame fades in.
        return max(abs(ours - theirs) for ours, theirs in zip(heard[1024:], wanted[1024:], strict=False))

    assert worst_error(4) < 1.2 * worst_error(1) < 0.05


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    """An A from 5 s to 6 s of eight."""
    path = tmp_path_factory.mktemp("pitch") / "song.mp4"
    tone = f"aevalsrc='between(t,5,6)*0.3*sin(2*PI*440*t)':s={RATE}"
    inputs = ["-f", "lavfi", "-i", "testsrc=size=64x64:rate=5", "-f", "lavfi", "-i", tone]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-t", "8", "-pix_fmt", "yuv420p", path], check=True)
    return path


def read(path, *options):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *options, "-"])


@pytest.mark.variants
@pytest.mark.parametrize("semitones", [-6, 3])
@pytest.mark.parametrize("rubberband", [ffmpeg_module.has_filter, lambda _: False], ids=["as installed", "without"])
def test_only_the_pitch_changes(song, tmp_path, monkeypatch, semitones, rubberband):
    monkeypatch.setattr(ffmpeg_module, "has_filter", rubberband)
    shifted = sound.shift(toolbox(), song, semitones, tmp_path)

    heard = array("h", read(shifted, "-ac", "1", "-ar", str(RATE), "-f", "s16le"))
    loud = [at for at, sample in enumerate(heard) if abs(sample) > 4000]
    assert (loud[0] / RATE, loud[-1] / RATE) == pytest.approx((5, 6), abs=0.06)
    middle = heard[int(5.25 * RATE) : int(5.75 * RATE)]
    assert sum((a < 0) != (b < 0) for a, b in pairwise(middle)) == pytest.approx(440 * 2 ** (semitones / 12), abs=3)
    assert float(probe(shifted)["audio"]["duration"]) == pytest.approx(8, abs=0.03)
    picture = ("-map", "0:v", "-c", "copy", "-f", "md5")
    assert read(shifted, *picture) == read(song, *picture)


@pytest.mark.variants
@pytest.mark.parametrize("semitones", [-2, 3])
def test_a_key_that_is_made_in_parts_has_no_seam(tmp_path, monkeypatch, semitones):
    """A steady tone is the hardest case, as nothing ever resets the stretchers' phases."""
    monkeypatch.setattr(sound, "parts_for", lambda _: 2)
    monkeypatch.setattr(ffmpeg_module, "has_filter", lambda _: False)  # rubberband makes dips of its own in one.
    tone = f"aevalsrc='0.2*sin(2*PI*330*t)*lt(t,11)':s={RATE}"
    ffmpeg.run("-filter_complex", f"color=s=16x16:r=1;{tone}", "-t", "12", *ENCODE_SOUND, song := tmp_path / "in.mp4")
    heard = np.array(samples(sound.shift(toolbox(), song, semitones, tmp_path)))
    steady = heard[RATE // 2 : 21 * RATE // 2]
    peaks = abs(steady).reshape(-1, 441).max(axis=1)
    assert peaks.min() > 0.9 * peaks.max()
    assert abs(np.diff(steady, 2)).max() < 0.01
    assert np.flatnonzero(abs(heard) > 0.1)[-1] / RATE == pytest.approx(11, abs=0.06)
