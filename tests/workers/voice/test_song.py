"""Taking a voice out, with the real sherpa-onnx and a tiny model."""

import numpy as np
import pytest

from roadie.host.voice_model import Model
from roadie.model.failures import Cause, Failure
from sandbox.collection import MUSIC_HERTZ, SINGER_HERTZ, ffmpeg
from sandbox.voice import SUNG_SOUND, sung_lines, write_model, write_uvr_model
from tests.support import probe, toolbox
from tests.workers.voice.support import RATE, highlighted, level, samples
from workers.media.sound import measure
from workers.runner.messages import Converted
from workers.voice.screen import Line
from workers.voice.separation import Separator
from workers.voice.song import Screen, remove_voice

SECONDS = 13  # Longer than one piece.


@pytest.fixture(scope="module")
def model(processes, tmp_path_factory):
    write_model(folder := tmp_path_factory.mktemp("model"))
    return Model((folder / "vocals.tiny.onnx", folder / "accompaniment.tiny.onnx"))


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    path, graph = tmp_path_factory.mktemp("song") / "song.mp4", f"color=blue:64x36:5;{SUNG_SOUND}"
    ffmpeg("-filter_complex", graph, "-t", str(SECONDS), "-pix_fmt", "yuv420p", "-aac_coder", "fast", path)
    return path


@pytest.mark.parametrize("uvr_name", [None, "UVR_MDXNET_1_9703.onnx", "UVR-MDX-NET-Inst_HQ_3.onnx"])
def test_what_is_left_is_the_music_sample_for_sample(model, uvr_name, tmp_path):
    if uvr_name:
        write_uvr_model(tmp_path / uvr_name, gives_voice="Inst" not in uvr_name)
        model = Model((tmp_path / uvr_name,))
    time = np.arange(SECONDS * RATE + 77) / RATE
    music = 0.4 * np.sin(2 * np.pi * MUSIC_HERTZ * time) + 0.2 * np.sin(2 * np.pi * 15000 * time)
    mix = (music + 0.6 * np.sin(2 * np.pi * SINGER_HERTZ * time)) * np.clip(20 * np.minimum(time, time[::-1]), 0, 1)
    np.repeat(mix * 2**14, 2).round().astype("<i2").tofile(tmp_path / "mix")
    Separator(model).separate(tmp_path / "mix", tmp_path / "backing.wav", 0, lambda _: None)
    backing = 2 * samples(tmp_path / "backing.wav")
    assert len(backing) == len(music)
    assert abs(backing - music)[RATE // 5 : -RATE // 5].max() < 0.002
    assert abs(backing).max() < 0.7


def test_the_song_is_level_as_long_as_before_and_tells_its_progress(model, song, tmp_path):
    news = []
    made = remove_voice(toolbox(tell=news.append), model, 0, -20, None, song, tmp_path)
    assert measure(made).lufs == pytest.approx(-20, abs=0.5)
    assert float(probe(made)["audio"]["duration"]) == pytest.approx(SECONDS, abs=0.05)
    assert [it.percent for it in news if isinstance(it, Converted)] == [76, 85]


def test_without_levelling_the_music_stays_as_loud_as_it_was(model, song, tmp_path):
    made = remove_voice(toolbox(), model, 0, None, None, song, tmp_path)
    assert level(samples(made), MUSIC_HERTZ, 2, 4) == pytest.approx(level(samples(song), MUSIC_HERTZ, 2, 4), abs=0.2)


def timed(offset):
    rows = (row for start, end in sung_lines(SECONDS) for row in ((start, r"La {\alpha&HFF&}la\Nla"), (end, "")))
    return [Line(at + offset, text) for at, text in rows]


def test_words_that_are_late_light_up_just_before_they_are_sung(model, song, tmp_path):
    wrong = [Line(start, "Other words") for start in (2.2, 5.0, 7.1, 10.2)]
    screen = Screen(name="A singer - A song", lyrics=[wrong, timed(1.5)], height=360)
    made = remove_voice(toolbox(), model, 0, -16, screen, song, tmp_path)
    lit = highlighted(made)[1]
    assert np.argmax(lit > 50) / 10 == pytest.approx(sung_lines(SECONDS)[0][0] - 0.25, abs=0.2)
    assert probe(made)["video"]["height"] == 360
    assert "Other words" not in (tmp_path / "lines.ass").read_text()


def test_words_for_another_song_are_refused(model, song, tmp_path):
    screen = Screen(name="A song", lyrics=[[Line(at, "La") for at in (2.2, 5.0, 7.1, 10.2)]], height=360)
    with pytest.raises(Failure) as raised:
        remove_voice(toolbox(), model, 0, -16, screen, song, tmp_path)
    assert raised.value.cause is Cause.WRONG_WORDS
