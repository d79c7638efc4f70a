"""What the television shows: the line being sung and the next, the song's name, and a count after a long break."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# The encoding -1 has libass work out each line's direction. Colours are blue, green and red.
_HEAD = """[Script Info]
ScriptType: v4.00+
PlayResX: 1280
PlayResY: 720

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, Bold, Outline, Alignment, MarginL, MarginR, MarginV, Encoding
Style: now,sans-serif,86,&H0050E0FF,1,3,2,50,50,360,-1
Style: next,sans-serif,70,&H00E8E8E8,1,3,8,50,50,400,-1
Style: name,sans-serif,48,&H00FFFFFF,0,2,8,50,50,36,-1
Style: count,sans-serif,110,&H00FFFFFF,1,3,2,50,50,380,-1

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
"""
# A singer needs a line a moment before it begins, and the picture has few frames.
_EARLY_SECONDS = 0.3
LONGEST_LINE_SECONDS = 10
_NAME_SECONDS, _BREAK_SECONDS, _COUNT = 8, 4, 3
_MARKUP = str.maketrans("{}\\", "()/")
# libass breaks a line only at a space.
_UNSPACED = re.compile("[\u2e80-\ud7ff]{18}(?=[\u2e80-\ud7ff]{2})")


class Line(NamedTuple):
    start: float
    text: str
    """Empty where the line before it ends."""


def script(name: str, lines: Sequence[Line], offset: float) -> str:
    """In ASS."""
    moved = [Line(it.start + offset - _EARLY_SECONDS, it.text) for it in lines]
    events = [(0, _NAME_SECONDS, "name", name), *_events(moved)]
    return _HEAD + "".join(
        f"Dialogue: 0,{_clock(start)},{_clock(end)},{style},,0,0,0,,{_as_text(text)}\n"
        for start, end, style, text in events
    )


def _events(lines: Sequence[Line]) -> Iterator[tuple[float, float, str, str]]:
    after, sung_until = Line(math.inf, ""), -math.inf
    sung = [(line, following.start) for line, following in zip(lines, [*lines[1:], after], strict=True) if line.text]
    for (line, ends_at), (coming, _) in zip(sung, [*sung[1:], (after, 0)], strict=True):
        if line.start - sung_until > _BREAK_SECONDS:
            yield sung_until, line.start, "next", line.text
            yield from ((line.start - left, line.start - left + 1, "count", str(left)) for left in range(_COUNT, 0, -1))
        sung_until = min(ends_at, line.start + LONGEST_LINE_SECONDS)
        if coming.start - sung_until <= _BREAK_SECONDS:
            sung_until = coming.start
        yield line.start, sung_until, "now", line.text
        yield line.start, sung_until, "next", coming.text


def _as_text(words: str) -> str:
    return _UNSPACED.sub(r"\g<0> ", words.translate(_MARKUP))


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(max(seconds, 0) * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"
