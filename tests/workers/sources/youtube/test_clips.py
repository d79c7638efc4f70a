"""Previews from songs whose key frames, unlike the stand-in's usual window, don't fall on the start."""

from contextlib import closing

import pytest
from yt_dlp.downloader.external import FFmpegFD

from tests.support import probe, quick_youtube, toolbox
from workers.media.clips import Window, cut_clip
from workers.runner.handle import Runner
from workers.sources.youtube import clip, questions
from workers.sources.youtube.song import make_song
from workers.sources.youtube.streams import choose
from workers.sources.youtube.ytdlp import Ytdlp

SECONDS = 40
LIMIT = 10**9
WINDOWS = [Window(start, 10) for start in (6, 9.5, 30)]


@pytest.fixture(scope="module")
def standin(processes):
    with quick_youtube(song_seconds=SECONDS) as server:
        yield server


@pytest.fixture(scope="module")
def runner(standin, tmp_path_factory):
    options = f"{standin.ytdlp_args} --http-chunk-size 10M"
    with closing(Runner(options, 10, tmp_path_factory.mktemp("state"))) as runner:
        runner.refresh()
        yield runner


def assert_covers(path, window):
    streams = probe(path)
    ends = [float(it["start_time"]) + float(it["duration"]) for it in streams.values()]
    assert ends[0] == pytest.approx(ends[1], abs=0.5)
    assert window.seconds - 0.5 <= ends[0] <= window.seconds + 5.5


def test_from_a_library_song(runner, tmp_path):
    choice = choose(runner.call(questions.extract, "anysong____").streams, 360)
    song = runner.call(make_song, choice, SECONDS, tmp_path, LIMIT, None)
    for window in WINDOWS:
        assert_covers(runner.call(cut_clip, song, window, tmp_path), window)


@pytest.mark.parametrize("video_id", ["anysong____", "premerged__", "hlsonly____"])
def test_from_youtube(runner, tmp_path, video_id):
    choice = choose(runner.call(questions.extract, video_id).streams, 360)
    for window in WINDOWS:
        assert_covers(runner.call(clip.make_clip, choice, window, tmp_path, LIMIT), window)


def test_from_separate_streams_without_an_index(runner, tmp_path):
    choice = choose(runner.call(questions.extract, "vp9only____").streams, 360)
    window = Window(8, 4)
    assert_covers(runner.call(clip.make_clip, choice, window, tmp_path, LIMIT), window)


def test_ffmpeg_never_connects_past_a_socks_proxy(standin, tmp_path, monkeypatch):
    assert not Ytdlp("--proxy socks5://127.0.0.1:9", 10).ffmpeg_can_use_proxy
    tools = toolbox(standin.ytdlp_args)
    monkeypatch.setattr(Ytdlp, "ffmpeg_can_use_proxy", False)
    monkeypatch.setattr(FFmpegFD, "real_download", lambda *_: pytest.fail("ffmpeg was asked to download"))
    choice = choose(questions.extract(tools, "premerged__").streams, 360)
    assert_covers(clip.make_clip(tools, choice, WINDOWS[0], tmp_path, LIMIT), WINDOWS[0])
