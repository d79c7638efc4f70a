"""Encodes a long sound on several cores. ffmpeg's AAC coder uses one, and would outlast the picture's download.

Each part begins and ends some frames beyond its share. By then the coders have settled on the same windows, so
their frames join without a click.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from workers.media.ffmpeg import QUIETLY, started
from workers.media.loudness import sound_options

_FRAME_SAMPLES = 1024
_OVERLAP_FRAMES = 16
_SHORTEST_PART_SECONDS = 15
_MOST_PARTS = 4
_HERTZ = 44100


def parts_for(seconds: float) -> int:
    return min(os.cpu_count() or 1, _MOST_PARTS, int(seconds // _SHORTEST_PART_SECONDS))


def encode_in_parts(sound: Path, filters: Sequence[str], seconds: float, parts: int) -> Path:
    """Bare AAC frames, beside the sound."""
    share = int(seconds * _HERTZ / _FRAME_SAMPLES / parts)
    paths = [sound.with_name(f"part{place}.aac") for place in range(parts)]
    with ExitStack() as stack:
        programs = []
        for place, path in enumerate(paths):
            trim = f"atrim=start_sample={max(place * share - _OVERLAP_FRAMES, 0) * _FRAME_SAMPLES}"
            if place < parts - 1:
                trim += f":end_sample={((place + 1) * share + _OVERLAP_FRAMES) * _FRAME_SAMPLES}"
            options = sound_options([*filters, f"aresample=osr={_HERTZ}", trim], is_aac=False)
            programs.append(stack.enter_context(started(*QUIETLY, "-i", sound, "-map", "0:a:0", *options, path)))
        for program in programs:
            program.finish()
    with (joined := sound.with_name("joined.aac")).open("wb") as file:
        for place, path in enumerate(paths):
            # A coder's first frame comes before its first sample.
            frames = list(_frames(path.read_bytes()))[1 + (_OVERLAP_FRAMES if place else 0) :]
            file.writelines(frames[:share] if place < parts - 1 else frames)
    return joined


def _frames(adts: bytes) -> Iterator[bytes]:
    start = 0
    while length := int.from_bytes(adts[start + 3 : start + 6]) >> 5 & 0x1FFF:
        yield adts[start : start + length]
        start += length
