"""Which part of a song a preview shows, and cutting it out of a file."""

from dataclasses import dataclass
from pathlib import Path

from roadie.model.soundness import Lengths
from workers.media.ffmpeg import AS_WEB_MP4, ffmpeg
from workers.media.verify import verifier
from workers.runner.toolbox import Toolbox

CLIP_SECONDS = 30
CLIP_HEIGHT = 360
_LONGEST_INTRO_SECONDS = 60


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
    with verifier(tools, Lengths(window.seconds)) as verified:
        return verified(cut([song], window, folder / "clip.mp4", *AS_WEB_MP4))


def cut(sources: list[Path], window: Window, target: Path, *options: str) -> Path:
    """The first source's picture and the last one's sound, from the key frame at or before the window."""
    ffmpeg(
        *(word for source in sources for word in ("-ss", str(window.start), "-i", str(source))),
        *("-map", "0:v:0", "-map", f"{len(sources) - 1}:a:0", "-t", str(window.seconds), "-c", "copy"),
        # An edit list would hide the lead-in instead, and players disagree about those.
        *("-avoid_negative_ts", "make_zero", *options),
        target,
    )
    return target
