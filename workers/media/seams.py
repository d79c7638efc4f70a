"""Joins overlapping parts of a sound that were each changed in key. It is a program, so that no runner keeps numpy.

Two runs of a stretcher agree in pitch and time, but not in phase, except where a drum or a silence has reset both.
So the parts are joined where they are most alike.
"""

import sys
import wave

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Sound = NDArray[np.int16]

_FADE, _MOST_LAG = 2048, 512
# In samples. A stretcher takes a moment to settle, and leaves its end unfinished.
_UNSETTLED = 22050


def join(first: Sound, second: Sound, start: int) -> tuple[Sound, int]:
    """`second` begins about so many samples into `first`. Also returns how much earlier it was put."""
    ours, theirs = (it.astype(np.float32) for it in (first[start:], second[: len(first) - start]))
    length, size = min(len(ours), len(theirs)) - _UNSETTLED, _FADE + 2 * _MOST_LAG
    fades = sliding_window_view(ours[_UNSETTLED + _MOST_LAG : length - _MOST_LAG], _FADE, axis=0)[::_FADE]
    ranges = sliding_window_view(theirs[_UNSETTLED:length], size, axis=0)[::_FADE]
    spectra = np.fft.rfft(ranges, size) * np.fft.rfft(fades, size).conj()
    products = np.fft.irfft(spectra.sum(axis=1), size)[:, : 2 * _MOST_LAG + 1]
    running = np.pad(np.square(ranges, dtype=np.float64).sum(axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    powers = running[:, _FADE:] - running[:, :-_FADE] + np.square(fades).sum(axis=(1, 2))[:, None]
    # The small amount makes a silence count as alike.
    likeness = (2 * products + _FADE) / (powers + _FADE)
    place, lag = map(int, np.unravel_index(likeness.argmax(), likeness.shape))
    at, early = _UNSETTLED + _MOST_LAG + place * _FADE, lag - _MOST_LAG
    rising = np.linspace(0, 1, _FADE)[:, None]
    # Whatever differs between the two would make a plain fade dip.
    level = np.sqrt(1 - 2 * rising * (1 - rising) * (1 - max(likeness.max(), 0)))
    fade = (ours[at : at + _FADE] * (1 - rising) + theirs[at + early : at + early + _FADE] * rising) / level
    parts = (first[: start + at], fade.clip(-(2**15), 2**15 - 1).astype(np.int16), second[at + early + _FADE :])
    return np.concatenate(parts), early


def main(target: str, length: str, *parts: str) -> None:
    """Each part is the sample at which it starts, a colon, and its WAV file."""
    whole, early = np.zeros((0, 0), np.int16), 0
    for start, _, path in (it.partition(":") for it in parts):
        with wave.open(path) as part:
            form = part.getparams()
            sound = np.frombuffer(part.readframes(form.nframes), "<i2").reshape(-1, form.nchannels)
        whole, shift = join(whole, sound, int(start) - early) if len(whole) else (sound, 0)
        early += shift
    with wave.open(target, "wb") as output:
        output.setparams(form)
        # The stretcher may leave the sound a few milliseconds short or long.
        output.writeframes(whole[: int(length)].tobytes().ljust(int(length) * 2 * form.nchannels, b"\0"))


if __name__ == "__main__":
    main(*sys.argv[1:])
