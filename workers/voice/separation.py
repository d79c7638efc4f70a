"""Takes the voice out of a sound with sherpa-onnx. It keeps most of a gigabyte until its process ends."""

import os
import time
import wave
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import sherpa_onnx
from numpy.typing import NDArray

from roadie.host.voice_model import Model
from workers.media.sound import HERTZ
from workers.runner.messages import BRAKE

Samples = NDArray[np.float32]

BLOCK = 1024
"""The models' hop, in samples."""

# The longest pieces that a model takes in one go. Any more would double its work.
_SPLEETER_PIECE, _UVR_PIECE = 515 * BLOCK, 248 * BLOCK
# The edges of what comes back are garbage, with peaks of a thousand times full scale.
_EDGE, _FADE = 4 * BLOCK, 2 * BLOCK
_RISING = np.linspace(0, 1, _FADE, dtype=np.float32)
# Two pieces at once are quicker than two threads on one, but each takes 300 MB.
_CORES = os.cpu_count() or 1
_AT_ONCE = min(_CORES, 2)
_HALF_SCALE = 2**14


class Separator:
    """Its sounds are 16-bit stereo at half their level, which leaves room for peaks above full scale."""

    def __init__(self, model: Model) -> None:
        config = sherpa_onnx.OfflineSourceSeparationConfig()
        config.model.num_threads = _CORES // _AT_ONCE
        if model.is_pair:
            config.model.spleeter.vocals, config.model.spleeter.accompaniment = map(str, model.files)
        else:
            config.model.uvr.model = str(model.files[0])
        self._model, self._stem = sherpa_onnx.OfflineSourceSeparation(config), model.voice_stem
        self._piece = _SPLEETER_PIECE if model.is_pair else _UVR_PIECE
        self._stride = self._piece - 2 * _EDGE - _FADE

    def seconds_per_second(self) -> float:
        """By the processor's clock, so that it doesn't matter what else the machine is doing just now."""
        noise = np.random.default_rng(0).uniform(-0.1, 0.1, (2, self._piece)).astype(np.float32)
        began_at = time.process_time()
        self._voice_in(noise)
        return (time.process_time() - began_at) / _CORES / (self._stride / HERTZ)

    def separate(self, mix: Path, backing: Path, voice_left: float, tell: Callable[[float], None]) -> Samples:
        """From bare samples to a WAV file. It tells the share done, and returns the voice's power by block."""
        length, powers, tail = mix.stat().st_size // 4, [], None
        starts = range(0, length, self._stride)

        def work_on(start: int) -> tuple[Samples, Samples]:
            BRAKE.is_off.wait()
            piece = self._read(mix, start - _EDGE)
            return piece[:, _EDGE:], self._voice_in(piece)[:, _EDGE:-_EDGE]

        with ThreadPoolExecutor(_AT_ONCE) as threads, wave.open(str(backing), "wb") as output:
            output.setparams((2, 2, HERTZ, length, "NONE", ""))
            for start, (piece, voice) in zip(starts, threads.map(work_on, starts), strict=True):
                if tail is not None:
                    voice[:, :_FADE] = voice[:, :_FADE] * _RISING + tail * (1 - _RISING)
                tail, count = voice[:, self._stride :], min(self._stride, length - start)
                # Not the model's own backing, which has nothing above 11 kHz.
                rest = (piece[:, :count] - (1 - voice_left) * voice[:, :count]) * _HALF_SCALE
                output.writeframesraw(rest.T.round().clip(-(2**15), 2**15 - 1).astype("<i2").tobytes())
                powers.append(np.square(voice[:, : count // BLOCK * BLOCK]).reshape(2, -1, BLOCK).mean(axis=(0, 2)))
                tell((start + count) / length)
        return np.concatenate(powers)

    def _read(self, mix: Path, start: int) -> Samples:
        """With silence before the song and after it."""
        piece, lead = np.zeros((2, self._piece), np.float32), max(-start, 0)
        samples = np.fromfile(mix, "<i2", 2 * (self._piece - lead), offset=4 * (start + lead)).reshape(-1, 2).T
        piece[:, lead : lead + samples.shape[1]] = samples
        return piece / np.float32(_HALF_SCALE)

    def _voice_in(self, piece: Samples) -> Samples:
        voice: Samples = self._model.process(HERTZ, piece).stems[self._stem].data
        return voice
