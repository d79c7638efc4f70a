"""Videos as people really upload them: mono, with a click, or with a picture that ends early."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from roadie.library.songs import _probe
from roadie.model.failures import Failure
from sandbox.cluster import wait_until
from sandbox.collection import HISS
from tests.support import apply_brake, probe, quick_youtube, release_brake, stopped_children, toolbox
from workers.media.clips import cut_clip, window_for
from workers.runner.messages import Transferred
from workers.sources.youtube import clip, questions
from workers.sources.youtube.song import _long_queue, make_song
from workers.sources.youtube.streams import choose

SECONDS = 40
LIMIT = 10**9
# As 9.1 does.
REFUSES_QUEUES = """#!/bin/sh
case "$*" in *-thread_queue_size*) exit 234;; esac
exec {real} "$@"
"""
DASH = ["-aac_coder", "fast", "-movflags", "dash+global_sidx+frag_keyframe", "-frag_duration", "5000000", "-f", "mp4"]


@pytest.fixture(scope="module")
def standin(processes):
    with quick_youtube(song_seconds=SECONDS) as server:
        yield server


@pytest.fixture(scope="module")
def tools(standin):
    return toolbox(standin.ytdlp_args)


def upload(standin, video_id, itag, seconds, folder, *arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments, "-t", str(seconds), *DASH, folder / "up"], check=True)
    standin.videos.uploads[video_id, itag] = ((folder / "up").read_bytes(), seconds)


def song_and_clip(tools, video_id, folder):
    choice = choose(questions.extract(tools, video_id).streams, 360)
    (folder / "clip").mkdir()
    song = make_song(tools, choice, SECONDS, folder, LIMIT, -16)
    return song, clip.make_clip(tools, choice, window_for(SECONDS), folder / "clip", LIMIT, -16)


def on_two_speakers(path):
    """Its loudness and its peak."""
    spread = "pan=stereo|c0=c0|c1=c0," * (probe(path)["audio"]["channels"] == 1)
    command = ["ffmpeg", "-i", path, "-vn", "-af", f"{spread}ebur128=peak=sample:framelog=verbose", "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return map(float, re.findall(r"I: +(\S+) LUFS.*?Peak: +(\S+)", log, re.DOTALL)[-1])


@pytest.mark.variants
@pytest.mark.parametrize(
    ("video_id", "sound", "channels"),
    [
        ("mono_______", "0.32*sin(2*PI*440*t)", 1),
        ("click______", "0.04*sin(2*PI*440*t)+if(between(t,15,15.003),0.95*sin(2*PI*2000*t),0)", 2),
    ],
)
def test_a_song_and_its_preview_play_at_the_target_and_do_not_clip(standin, tools, tmp_path, video_id, sound, channels):
    source = f"aevalsrc='{sound}+{HISS}'"
    upload(standin, video_id, 140, SECONDS, tmp_path, "-f", "lavfi", "-i", source, "-ac", str(channels))
    for path in song_and_clip(tools, video_id, tmp_path):
        lufs, peak = on_two_speakers(path)
        assert lufs == pytest.approx(-16, abs=1)
        assert peak < 0


def test_a_picture_may_end_before_its_sound_but_not_before_its_own_length(standin, tools, tmp_path):
    upload(standin, "shortpic___", 134, 33, tmp_path, "-i", standin.folder / "360.mp4", "-c", "copy")
    song, preview = song_and_clip(tools, "shortpic___", tmp_path)
    from_library = cut_clip(tools, song, window_for(SECONDS), tmp_path)
    lengths = [float(probe(path)["audio"]["duration"]) for path in (song, preview, from_library)]
    assert lengths == pytest.approx([SECONDS, 30, 30], abs=0.5)
    assert _probe(song, SECONDS) is None

    standin.videos.uploads["claimsmore_", 134] = (standin.videos.uploads["shortpic___", 134][0], SECONDS)
    choice = choose(questions.extract(tools, "claimsmore_").streams, 360)
    (tmp_path / "cut").mkdir()
    with pytest.raises(Failure, match="video stream lasts 33"):
        make_song(tools, choice, SECONDS, tmp_path / "cut", LIMIT, None)


def test_a_songs_encoders_stand_still_once_it_is_overtaken(standin, tmp_path):
    def tell(news):
        if isinstance(news, Transferred) and news.finished:
            apply_brake()

    tools = toolbox(standin.ytdlp_args, tell)
    choice = choose(questions.extract(tools, "quiet______").streams, 360)
    with ThreadPoolExecutor(1) as background:
        song = background.submit(make_song, tools, choice, SECONDS, tmp_path, LIMIT, -16)
        try:
            assert wait_until(stopped_children, "an encoder to stop")
        finally:
            release_brake()
        assert _probe(song.result(), SECONDS) is None


def test_an_ffmpeg_that_has_no_queue_for_its_inputs_still_merges(standin, tools, tmp_path, monkeypatch):
    (tmp_path / "ffmpeg").write_text(REFUSES_QUEUES.format(real=shutil.which("ffmpeg")))
    (tmp_path / "ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("workers.sources.youtube.song._long_queue", cache(_long_queue.__wrapped__))
    monkeypatch.setattr(standin, "mbit", 20)
    choice = choose(questions.extract(tools, "newffmpeg__").streams, 360)
    assert _probe(make_song(tools, choice, SECONDS, tmp_path, LIMIT, None), SECONDS) is None
