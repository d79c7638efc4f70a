"""Makes a song or a clip without its singer. This runs in the runner, which only then loads the large libraries."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from roadie.host.voice_model import Model
from workers.media import ffmpeg
from workers.media.ffmpeg import FLAT_H264
from workers.media.sound import HALF_DB, HERTZ, correction, lengths_of, measure, with_sound
from workers.media.words import Words
from workers.runner.messages import Converted, Toolbox
from workers.voice.screen import Line, script

# The rest is encoding.
SHARE_OF_SEPARATING = 0.85
# Where a song is nearly all voice, more would only bring back what is left of it.
_MOST_GAIN_DB = 15
_FRAMES_PER_SECOND = 5


@dataclass(frozen=True, kw_only=True)
class Screen:
    name: str
    lyrics: Sequence[Sequence[Line]]
    """The one that fits the voice best is drawn."""
    height: int


def seconds_per_second(_tools: Toolbox, model: Model) -> float:
    """How long this machine takes over each second of a song."""
    from workers.voice.separation import Separator

    return Separator(model).seconds_per_second() / SHARE_OF_SEPARATING


def remove_voice(
    tools: Toolbox, model: Model, voice_left: float, lufs: float | None, screen: Screen | None, song: Path, folder: Path
) -> Path:
    lengths, mix, backing = lengths_of(song), folder / "mix.raw", folder / "backing.wav"
    if screen:  # Before the long part.
        _words(screen.name, screen.lyrics[0], 0, folder).require_drawable()
    with ffmpeg.verifier(tools, lengths) as verified, ThreadPoolExecutor(1) as background:
        # Silence fills a late start, which keeps the sound in time.
        sound = ("-map", "0:a:0", "-af", "aresample=async=1:first_pts=0,volume=0.5", "-ac", "2", "-ar", str(HERTZ))
        decoding = background.submit(ffmpeg.run, "-i", song, *sound, "-f", "s16le", mix)
        from workers.voice import separation, timing

        separator = separation.Separator(model)
        decoding.result()
        power = separator.separate(
            mix, backing, voice_left, lambda share: tools.tell(Converted(int(100 * SHARE_OF_SEPARATING * share)))
        )
        del separator
        mix.unlink()
        drawing = None
        if screen:
            words = _words(screen.name, *timing.best_fit(screen.lyrics, power), folder)
            drawing = background.submit(_draw, words, song, lengths.whole, screen.height, folder)
        loudness = measure(backing)
        as_it_was = loudness.lufs + HALF_DB
        target = as_it_was if lufs is None else min(lufs, as_it_was + _MOST_GAIN_DB)
        gain = correction(loudness, target, tolerance=0)
        return verified(with_sound(drawing.result if drawing else lambda: song, backing, gain, loudness.seconds))


def _words(name: str, lines: Sequence[Line], offset: float, folder: Path) -> Words:
    (path := folder / "lines.ass").write_text(script(name, lines, offset), "utf-8")
    return Words(path)


def _draw(words: Words, song: Path, seconds: float, height: int, folder: Path) -> Path:
    """On a dim blur of one of the song's own frames. A picture that stands still takes little time to encode."""
    size = f"{height * 8 // 9 * 2}:{height // 2 * 2}"
    still = f"trim=end_frame=1,scale=32:18,boxblur=2,format=rgb24,lutrgb=val/3:val/3:val/3,scale={size},setsar=1"
    held = f"format=yuv420p,loop=-1:1,settb=1/1000,setpts=N/{_FRAMES_PER_SECOND}/TB,fps={_FRAMES_PER_SECOND}"
    drawn = ("-vf", f"{still},{held},{words.filters()}", "-t", str(seconds), "-an", "-g", "50", *FLAT_H264)
    ffmpeg.run("-i", song, *drawn, picture := folder / "words.mp4")
    return picture
