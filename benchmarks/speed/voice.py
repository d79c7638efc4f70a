"""What a song without its singer costs, and how clean it is. docs/contributing/benchmarks.md says what it needs."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from benchmarks.speed import peer
from benchmarks.speed.bench import Row, heard_out, memory, new_id, party, ratio, seconds
from roadie.host import voice_model
from sandbox.cluster import wait_until
from sandbox.collection import ffmpeg
from sandbox.demo import Stack
from sandbox.lrclib import Lrclib
from sandbox.voice import WHILE_SINGING
from sandbox.youtube import YouTube, catalogue

_RUNS = 3
_SONG_SECONDS, _LONGEST_SECONDS = 240, 1199
_SOUND = 140
_BACKING = "[0:a:1][0:a:2][0:a:3]amix=3:normalize=0"
_RECORDING = catalogue.song("Tobias Wrenfield", "Gravel Choir")
# What sherpa-onnx's own example does: the whole song in one call, on one thread, and both stems written.
_WHOLE_SONG = """
import sys, numpy, sherpa_onnx
config = sherpa_onnx.OfflineSourceSeparationConfig()
config.model.spleeter.vocals, config.model.spleeter.accompaniment = sys.argv[1:]
samples = numpy.ascontiguousarray(numpy.fromfile("mix.raw", "f4").reshape(-1, 2).T)
for number, stem in enumerate(sherpa_onnx.OfflineSourceSeparation(config).process(44100, samples).stems):
    stem.data.T.tofile(f"stem{number}.raw")
"""


def voice() -> Iterator[Row]:
    if not ((model := voice_model.find()) and (stems := os.environ.get("STEMS"))):
        print("Skipping the voice, which needs a model and STEMS.")
        return
    with TemporaryDirectory() as files, TemporaryDirectory() as scratch, YouTube() as youtube, Lrclib(240) as lrclib:
        sound = _write_songs(Path(stems), Path(files), Path(scratch))
        settings = {"ROADIE_VOICE_MODEL": str(model.files[0].parent), "ROADIE_LYRICS_URL": lrclib.url}
        with party(youtube, settings, prefetches=True) as stack:
            wait_until(lambda: stack.run("health", "voice").returncode == 0, "the voice worker")
            yield heard_out(stack, "Made version", *(f"voice.off-{_upload(youtube, sound)}" for _ in range(2)))
        with party(youtube, settings | {"ROADIE_COLLECTION": files}) as stack:
            wait_until(lambda: stack.run("health", "voice").returncode == 0, "the voice worker")
            yield from _times(stack, youtube, sound, model, Path(scratch))
            yield _cleanness(stack, Path(stems))
            yield from _memory(stack)


def _write_songs(stems: Path, files: Path, scratch: Path) -> bytes:
    """Returns four minutes of real music, in which a real voice sings the stand-in's lines."""
    still = ("-f", "lavfi", "-i", "color=s=320x180:r=5", "-map", "1:v", "-map", "0:a:0", "-pix_fmt", "yuv420p")
    ffmpeg("-i", stems, *still, "-c:a", "copy", "-shortest", files / "Stems - Short.mp4")
    ffmpeg(
        "-stream_loop",
        "-1",
        "-i",
        stems,
        *still,
        "-c:a",
        "copy",
        "-t",
        str(_LONGEST_SECONDS),
        files / "Stems - Long.mp4",
    )
    looped = "aloop=-1:300000"
    graph = f"{_BACKING},{looped}[b];[0:a:4]{looped},asetnsamples,{WHILE_SINGING}[v];[b][v]amix=normalize=0"
    dash = ("-movflags", "dash+global_sidx", "-frag_duration", "10000000", "-aac_coder", "fast", "-b:a", "128k")
    ffmpeg(
        "-i", stems, "-filter_complex", graph, "-vn", "-t", str(_SONG_SECONDS), *dash, sound := scratch / "sound.mp4"
    )
    return sound.read_bytes()


def _upload(youtube: YouTube, sound: bytes, title: str = "A singer - A song (Lyrics)", channel: str = "Words") -> str:
    youtube.videos.uploads[video := new_id(), _SOUND] = sound, _SONG_SECONDS
    youtube.titles[video], youtube.channels[video] = title, channel
    return video


def _times(stack: Stack, youtube: YouTube, sound: bytes, model: voice_model.Model, scratch: Path) -> Iterator[Row]:
    letsdj, upload = stack.letsdj, partial(_upload, youtube, sound)

    def beside_a_made_song() -> float:
        made = letsdj.fetch(f"voice.off-{upload()}", position=1)
        wait_until(lambda: "converting" in made.phases)
        took = seconds(letsdj.fetch(new_id()))
        seconds(made)
        return took

    runs = [
        (
            seconds(letsdj.fetch(f"voice.off-{upload()}")),
            _the_plain_way(youtube, upload(), model, scratch),
            seconds(letsdj.fetch(f"voice.off_words-{upload(_RECORDING.title, f'{_RECORDING.artist} - Topic')}")),
            seconds(letsdj.preview(f"voice.off-{upload()}")),
            seconds(letsdj.fetch(new_id())),
            beside_a_made_song(),
        )
        for _ in range(_RUNS)
    ]
    ours, plain, drawn, preview, alone, beside = map(median, zip(*runs, strict=True))
    yield ratio("Lyric video without its voice", ours, plain, "plain", 0.5)
    yield ratio("With drawn words", drawn, ours, "lyrics", 1.5)
    yield Row("Its preview", preview, "s", 4)
    yield ratio("The next singer's song beside it", beside, alone, "alone", 1.15)


def _the_plain_way(youtube: YouTube, video_id: str, model: voice_model.Model, folder: Path) -> float:
    started_at, song, raw = time.monotonic(), folder / f"{video_id}.mp4", ("-f", "f32le", "-ar", "44100", "-ac", "2")
    peer.fetch(youtube, video_id, "-o", str(song))
    ffmpeg("-i", song, *raw, folder / "mix.raw")
    subprocess.run([sys.executable, "-c", _WHOLE_SONG, *model.files], cwd=folder, check=True)
    ffmpeg(
        "-i", song, *raw, "-i", folder / "stem1.raw", "-map", "0:v", "-map", "1:a", "-c:v", "copy", folder / "plain.mp4"
    )
    return time.monotonic() - started_at


def _made_from_file(stack: Stack, words: str) -> str:
    return str(stack.letsdj.search(f"{words} no vocals").wait(60)["results"][0]["externalId"])


def _cleanness(stack: Stack, stems: Path) -> Row:
    seconds(stack.letsdj.fetch(made := _made_from_file(stack, "stems short")))
    backing = _samples(stems, "-filter_complex", _BACKING)
    before, after = (_sdr(_samples(it, "-map", "0:a:0"), backing) for it in (stems, stack.letsdj.media_url(made)))
    return Row(
        "The backing against real stems",
        after - before,
        "dB cleaner",
        at_least=4,
        detail=f"{after:.1f} from {before:.1f}",
    )


def _samples(source: str | Path, *options: str) -> NDArray[np.float32]:
    command = ["ffmpeg", "-v", "error", "-i", str(source), *options, "-vn", "-ac", "1", "-f", "f32le", "-"]
    return np.frombuffer(subprocess.check_output(command), np.float32)


def _sdr(heard: NDArray[np.float32], wanted: NDArray[np.float32]) -> float:
    """At whatever level fits best, since a song is levelled."""
    heard, wanted = heard[: len(wanted)], wanted[: len(heard)]
    fitted = wanted * (heard @ wanted) / (wanted @ wanted)
    return float(10 * np.log10((fitted @ fitted) / np.square(heard - fitted).sum()))


def _memory(stack: Stack) -> Iterator[Row]:
    at_rest = peak = memory(stack)
    with ThreadPoolExecutor(1) as background:
        made = background.submit(seconds, stack.letsdj.fetch(_made_from_file(stack, "stems long")))
        while not made.done():
            time.sleep(0.3)
            peak = max(peak, memory(stack))
    time.sleep(2)
    yield Row("Peak for a 20-minute song", (peak - at_rest) / 1e6, "MB more", 1000, detail=f"in {made.result():.0f} s")
    yield Row("At rest after it", (memory(stack) - at_rest) / 1e6, "MB more", 20, detail=f"than {at_rest / 1e6:.0f} MB")
