"""Moves a song's sound to another key. Its picture, length and timing stay as they are."""

import math
import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from roadie.model.soundness import Lengths
from workers.media.ffmpeg import AS_WEB_MP4, COPY_PICTURE, ENCODE_SOUND, convert, ffmpeg, probe
from workers.media.verify import verifier
from workers.runner.messages import Toolbox

_RATE = 44100


def shift(tools: Toolbox, song: Path, semitones: int, folder: Path) -> Path:
    """`song` is verified and level already."""
    streams = probe("-show_entries", "stream=codec_type,duration", song)["streams"]
    seconds = {stream["codec_type"]: float(stream["duration"]) for stream in streams}
    shifted = folder / "shifted.mp4"
    lengths = Lengths(max(seconds.values()), seconds["video"], seconds["audio"])
    # Either filter may leave the sound a few milliseconds short or long.
    filters = f"{pitch_filter(semitones, has_rubberband=has_rubberband())},apad,atrim=duration={seconds['audio']}"
    with verifier(tools, lengths) as verified, TemporaryDirectory() as local:
        # Two programs, because ffmpeg before version 7 filters and encodes on one core.
        os.mkfifo(sound := Path(local, "sound"))
        filtering = ("-i", song, "-map", "0:a:0", "-af", filters, "-c:a", "pcm_f32le", "-f", "nut", sound)
        inputs = ("-i", song, "-f", "nut", "-i", sound, "-map", "0:v:0", "-map", "1:a:0")
        convert(tools, seconds["audio"], filtering, (*inputs, *COPY_PICTURE, *ENCODE_SOUND, *AS_WEB_MP4, shifted))
        return verified(shifted)


def pitch_filter(semitones: int, *, has_rubberband: bool) -> str:
    ratio = math.pow(2, semitones / 12)
    if has_rubberband:
        return f"rubberband=pitch={ratio:.8f}:channels=together"
    rate = round(_RATE * ratio)
    return f"aresample={_RATE},asetrate={rate},aresample={_RATE},atempo={_RATE / rate:.8f}"


@cache
def has_rubberband() -> bool:
    """Homebrew's ffmpeg lacks it."""
    return " rubberband " in ffmpeg("-filters")
