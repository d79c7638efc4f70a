"""The doctor's test clip. Making it proves that ffmpeg has the encoders that songs need."""

from pathlib import Path

from roadie.model.soundness import Lengths
from workers.media.ffmpeg import AS_WEB_MP4, ENCODE_PICTURE, ENCODE_SOUND, ffmpeg
from workers.media.verify import verifier
from workers.runner.toolbox import Toolbox

SAMPLE_SECONDS = 4


def make_sample(tools: Toolbox, folder: Path) -> Path:
    clip = folder / "sample.mp4"
    with verifier(tools, Lengths(SAMPLE_SECONDS)) as verified:
        ffmpeg(
            *("-f", "lavfi", "-i", "testsrc=size=640x360:rate=15", "-f", "lavfi", "-i", "sine=440"),
            *("-t", str(SAMPLE_SECONDS), *ENCODE_PICTURE, *ENCODE_SOUND, *AS_WEB_MP4, clip),
        )
        return verified(clip)
