"""Short clips: which part of a song a preview shows, cutting it out, and the doctor's test clip."""

from dataclasses import dataclass
from pathlib import Path

from roadie.model.soundness import Lengths
from workers.media import ffmpeg
from workers.media.ffmpeg import AS_WEB_MP4, ENCODE_PICTURE, ENCODE_SOUND
from workers.runner.messages import Toolbox

CLIP_SECONDS = 30
CLIP_HEIGHT = 360
_LONGEST_INTRO_SECONDS = 60

SAMPLE_SECONDS = 4


@dataclass(frozen=True)
class Window:
    start: float
    seconds: float


def window_for(song_seconds: float) -> Window:
    """A quarter of the way in, the singing has nearly always begun."""
    seconds = min(CLIP_SECONDS, song_seconds)
    return Window(min(song_seconds / 4, _LONGEST_INTRO_SECONDS, song_seconds - seconds), seconds)


def cut_clip(tools: Toolbox, song: Path, window: Window, folder: Path) -> Path:
    """From a library song, which is level already."""
    with ffmpeg.verifier(tools, Lengths(window.seconds)) as verified:
        return verified(cut([song], window, folder / "clip.mp4", *AS_WEB_MP4))


def cut(sources: list[Path], window: Window, target: Path, *options: str) -> Path:
    """The first source's picture and the last one's sound, from the key frame at or before the window."""
    ffmpeg.run(
        *(word for source in sources for word in ("-ss", str(window.start), "-i", str(source))),
        *("-map", "0:v:0", "-map", f"{len(sources) - 1}:a:0", "-t", str(window.seconds), "-c", "copy"),
        # An edit list would hide the lead-in instead, and players disagree about those.
        *("-avoid_negative_ts", "make_zero", *options),
        target,
    )
    return target


def make_sample(tools: Toolbox, folder: Path) -> Path:
    clip = folder / "sample.mp4"
    with ffmpeg.verifier(tools, Lengths(SAMPLE_SECONDS)) as verified:
        ffmpeg.run(
            *("-f", "lavfi", "-i", "testsrc=size=640x360:rate=15", "-f", "lavfi", "-i", "sine=440"),
            *("-t", str(SAMPLE_SECONDS), *ENCODE_PICTURE, *ENCODE_SOUND, *AS_WEB_MP4, clip),
        )
        return verified(clip)
