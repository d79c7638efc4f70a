import array
import subprocess
from itertools import pairwise

import pytest

from tests.support import probe, toolbox
from workers.media import pitch

RATE = 44100


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    """An A from 5 s to 6 s of eight."""
    path = tmp_path_factory.mktemp("pitch") / "song.mp4"
    sound = f"aevalsrc='between(t,5,6)*0.3*sin(2*PI*440*t)':s={RATE}"
    inputs = ["-f", "lavfi", "-i", "testsrc=size=64x64:rate=5", "-f", "lavfi", "-i", sound]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-t", "8", "-pix_fmt", "yuv420p", path], check=True)
    return path


def read(path, *options):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *options, "-"])


@pytest.mark.parametrize("semitones", [-6, 3])
@pytest.mark.parametrize("rubberband", [pitch.has_rubberband, bool], ids=lambda it: it.__name__)
def test_only_the_pitch_changes(song, tmp_path, monkeypatch, semitones, rubberband):
    monkeypatch.setattr(pitch, "has_rubberband", rubberband)
    shifted = pitch.shift(toolbox(), song, semitones, tmp_path)

    samples = array.array("h", read(shifted, "-ac", "1", "-ar", str(RATE), "-f", "s16le"))
    loud = [at for at, sample in enumerate(samples) if abs(sample) > 4000]
    assert (loud[0] / RATE, loud[-1] / RATE) == pytest.approx((5, 6), abs=0.06)
    middle = samples[int(5.25 * RATE) : int(5.75 * RATE)]
    assert sum((a < 0) != (b < 0) for a, b in pairwise(middle)) == pytest.approx(440 * 2 ** (semitones / 12), abs=3)
    assert float(probe(shifted)["audio"]["duration"]) == pytest.approx(8, abs=0.03)
    picture = ("-map", "0:v", "-c", "copy", "-f", "md5")
    assert read(shifted, *picture) == read(song, *picture)
