"""Whether timed lines fit a recording, and how far they are off. A line begins where the voice grows louder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadie.model.failures import Cause, Failure
from workers.media.sound import HERTZ
from workers.voice.screen import LONGEST_LINE_SECONDS, Line
from workers.voice.separation import BLOCK, Samples

_BLOCKS_PER_SECOND = HERTZ / BLOCK
_FURTHEST_OFF, _RISE, _HOLD = (round(seconds * _BLOCKS_PER_SECOND) for seconds in (20, 0.5, 2))
# Below the voice's usual level, in decibels: full singing, and what is left of the backing.
_SINGING, _SILENCE = -3, -25
# How many standard errors the best offset must stand above chance. See docs/contributing/accuracy.md.
_CERTAIN = 4.2
# A song's bars repeat, so a wrong offset can score well too. It is usually larger, and puts some lines in silence.
_DOUBT_FOR_EACH_SECOND, _DOUBT_FOR_SILENCE = 0.05, 3
# A song with few lines can't get so far, so each must begin out of near silence.
_PLAIN_RISE = 0.75
_LEAST_COVERED = 0.5


class _Fit(NamedTuple):
    certainty: float
    offset: float
    is_good: bool


def best_fit(lyrics: Sequence[Sequence[Line]], power: Samples) -> tuple[Sequence[Line], float]:
    """The lines to draw, and the seconds to add to their times. Raises Failure if none fit this voice."""
    decibels = 10 * np.log10(np.convolve(power, np.ones(5), "same") + 1e-12)
    voice = np.interp(decibels - np.percentile(decibels, 92), [_SILENCE, _SINGING], [0, 1]).astype(np.float32)
    fits = [_fit(lines, voice) for lines in lyrics]
    best = max(fits, key=lambda it: (it.is_good, it.certainty))
    if not best.is_good:
        raise Failure(Cause.WRONG_WORDS, detail=f"their certainty is {best.certainty:.1f} of {_CERTAIN}")
    return lyrics[fits.index(best)], best.offset


def _fit(lines: Sequence[Line], voice: Samples) -> _Fit:
    starts = np.array([round(line.start * _BLOCKS_PER_SECOND) for line in lines if line.text])
    offsets, blocks = np.arange(-_FURTHEST_OFF, _FURTHEST_OFF + 1), np.arange(len(voice))

    def at_the_starts(curve: NDArray[np.float64]) -> NDArray[np.float64]:
        """Its mean, for each offset."""
        values = np.interp(starts + offsets[:, None], blocks, curve[: len(voice)], left=0, right=0)
        return np.asarray(values.mean(axis=1))

    rise = np.convolve(voice, np.repeat([1, -1], _RISE) / _RISE)[_RISE - 1 :]
    rises, holds = at_the_starts(rise), at_the_starts(np.convolve(voice, np.ones(_HOLD) / _HOLD)[_HOLD - 1 :])
    certainties = np.sqrt(len(starts)) * (rises / (rise.std() + 1e-6) - _DOUBT_FOR_SILENCE * (holds.max() - holds))
    certainties -= _DOUBT_FOR_EACH_SECOND * abs(offsets) / _BLOCKS_PER_SECOND
    best, covered = certainties.argmax(), np.zeros(len(voice), bool)
    for start in (starts + offsets[best]).clip(0):
        covered[start : start + round(LONGEST_LINE_SECONDS * _BLOCKS_PER_SECOND)] = True
    is_whole = voice[covered].sum() >= _LEAST_COVERED * voice.sum()
    is_good = is_whole and (certainties[best] >= _CERTAIN or rises[best] >= _PLAIN_RISE)
    return _Fit(float(certainties[best]), float(offsets[best] / _BLOCKS_PER_SECOND), bool(is_good))
