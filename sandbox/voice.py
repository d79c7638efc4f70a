"""A made-up singer, and a tiny model that can take her out. She is one tone, and the model calls its band the voice."""

import math
import struct
from itertools import groupby
from pathlib import Path

from sandbox.collection import MUSIC_HERTZ, SINGER_HERTZ, tones

# She sings while these waves add up to more than 0, which gives uneven lines, and rests at the end of each verse.
_WAVES = ((2.6, 1.0, 4.0), (1.53, 0.6, 1.0), (0.71, 0.3, 1.0))
_VERSE_SECONDS, _SUNG_SECONDS = 50, 38
_BAND_HERTZ = 300
_SUM = "+".join(f"{size}*sin({speed}*t+{phase})" for speed, size, phase in _WAVES)

WHILE_SINGING = f"volume='gt({_SUM},0)*lt(mod(t,{_VERSE_SECONDS}),{_SUNG_SECONDS})':eval=frame"
_MUSIC = tones(0.125, MUSIC_HERTZ)
SUNG_SOUND = f"{_MUSIC}[m];sine={SINGER_HERTZ},{WHILE_SINGING}[s];[m][s]amix,volume=8dB,pan=2c|c0=c0|c1=c0"
"""Filters for ffmpeg."""


def sung_lines(seconds: float) -> list[tuple[float, float]]:
    """When each begins and ends."""

    def is_singing(time: float) -> bool:
        waves = sum(size * math.sin(speed * time + phase) for speed, size, phase in _WAVES)
        return waves > 0 and time % _VERSE_SECONDS < _SUNG_SECONDS

    runs = (list(times) for sings, times in groupby((it / 50 for it in range(int(seconds * 50))), is_singing) if sings)
    return [(run[0], run[-1]) for run in runs if len(run) > 10]


def write_model(folder: Path) -> None:
    """A pair with the inputs, outputs and metadata of the published Spleeter files."""
    folder.mkdir(exist_ok=True)
    metadata = {"model_type": "spleeter", "stems": 2, "sample_rate": 41000}
    for name, is_voice in (("vocals", True), ("accompaniment", False)):
        mask = [hears == is_voice for hears in _voice_bins(1024, 4096)]
        (folder / f"{name}.tiny.onnx").write_bytes(_masking(mask, [1024], [2, "n", 512, 1024], metadata))


def write_uvr_model(path: Path, *, gives_voice: bool) -> None:
    metadata = {"model_type": "UVR", "stems": 2, "sample_rate": 44100, "center": 1, "window_type": "hann"}
    metadata |= {"n_fft": 4096, "win_length": 4096, "hop_length": 1024, "dim_c": 4, "dim_f": 2048, "dim_t": 256}
    mask = [hears == gives_voice for hears in _voice_bins(2048, 4096)]
    path.write_bytes(_masking(mask, [2048, 1], ["n", 4, 2048, 256], metadata))


def _voice_bins(count: int, window: int) -> list[bool]:
    return [abs(place * 44100 / window - SINGER_HERTZ) < _BAND_HERTZ for place in range(count)]


def _masking(mask: list[bool], sides: list[int], shape: list[int | str], metadata: dict[str, object]) -> bytes:
    """An ONNX model for y = x * mask. The numbers are the fields of onnx.proto, whose library the demo lacks."""
    dimensions = b"".join(_field(1, _field(2 if isinstance(it, str) else 1, it)) for it in shape)
    floats = _field(2, _field(1, _field(1, 1) + _field(2, dimensions)))
    weights = b"".join(_field(1, it) for it in sides) + _field(2, 1) + _field(8, "mask")
    weights += _field(9, struct.pack(f"<{len(mask)}f", *mask))
    graph = _field(1, _field(1, "x") + _field(1, "mask") + _field(2, "y") + _field(4, "Mul")) + _field(2, "tiny")
    graph += _field(5, weights) + _field(11, _field(1, "x") + floats) + _field(12, _field(1, "y") + floats)
    notes = b"".join(_field(14, _field(1, name) + _field(2, str(value))) for name, value in metadata.items())
    return _field(1, 8) + _field(7, graph) + _field(8, _field(2, 13)) + notes


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
