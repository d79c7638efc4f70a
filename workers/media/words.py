"""Draws timed words on a song's picture, with libass."""

import re
from dataclasses import dataclass
from pathlib import Path

from roadie.model.failures import Cause, Failure
from workers.media import ffmpeg

_MISSING_LETTER = re.compile(r"failed to find any fallback with glyph 0x([0-9A-F]+)")
_SPOKEN = re.compile(r"^Dialogue:(?:[^,]*,){9}(.*)", re.MULTILINE)
# Plain subtitles are meant for films, and too small to sing from across a room.
_FOR_SINGING = "Fontsize=26,Bold=1,Outline=2,MarginV=24"


def _escaped(path: Path) -> str:
    """Once for the filter's options, and once for the graph around them."""
    return re.sub(r"[\\'\[\],;]", r"\\\g<0>", re.sub(r"[\\':]", r"\\\g<0>", str(path)))


@dataclass(frozen=True)
class Words:
    script: Path
    """In ASS."""
    has_own_style: bool = True
    fonts: Path | None = None

    def filters(self, start: float = 0) -> str:
        """For a picture that begins so many seconds into the song."""
        fonts = f":fontsdir={_escaped(self.fonts)}" if self.fonts else ""
        style = "" if self.has_own_style else f":force_style='{_FOR_SINGING}'"
        return f"setpts=PTS+{start}/TB,subtitles=filename={_escaped(self.script)}{fonts}{style},setpts=PTS-{start}/TB"

    def require_drawable(self) -> None:
        """libass would draw a box for each letter that no font has, and ffmpeg would call that a success."""
        if not ffmpeg.has_filter("subtitles"):
            raise Failure(Cause.CANT_DRAW, detail="this ffmpeg was built without libass")
        text = "".join(_SPOKEN.findall(self.script.read_text(errors="replace")))
        sample = self.script.with_name("letters.srt")
        sample.write_text(f"1\n00:00:00,000 --> 00:00:01,000\n{' '.join(set(filter(str.isalpha, text)))}\n")
        frame = ("-f", "lavfi", "-i", "color=d=0.1", "-vf", Words(sample).filters(), "-frames:v", "1")
        if missing := _MISSING_LETTER.findall(ffmpeg.run(*frame, "-f", "null", "-", log_level="warning")):
            letters = "".join(chr(int(code, 16)) for code in missing[:8])
            raise Failure(Cause.CANT_DRAW, f"The provider has no font for this song's words ({letters}).")
