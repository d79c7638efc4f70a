"""Brings a song's level to the target with one constant gain, and holds down the few peaks that would then clip."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from roadie.model.failures import Cause, Failure
from workers.media.ffmpeg import COPY_SOUND, ENCODE_SOUND, ffmpeg, seconds_written

TOLERANCE_LU = 3
# Leaves room for the peaks between samples, and for those that the AAC encoder adds.
PEAK_CEILING_DB = -2
# A limited peak has sharp edges, on which the encoder overshoots further.
_LIMITER = f"alimiter=limit={10 ** (-4 / 20):.3f}:level=false"
# Anything quieter is hiss, or silence.
_QUIETEST_LUFS = -55
# As it will be played. Mono stays mono, which a browser sends to both speakers at its full level.
AS_PLAYED = "aformat=channel_layouts=mono|stereo"

_SUMMARY = re.compile(r"Summary:.*?I:\s+(\S+) LUFS.*?Peak:\s+(\S+) dBFS", re.DOTALL)


@dataclass(frozen=True)
class Loudness:
    lufs: float
    peak_db: float
    seconds: float = 0


def levelling(sound: str | Path, target_lufs: float | None, feed: Iterable[bytes] = ()) -> list[str]:
    """The filters that bring this sound to the right level."""
    return [] if target_lufs is None else correction(measure(sound, feed), target_lufs)


def sound_options(filters: Sequence[str], *, is_aac: bool) -> tuple[str, ...]:
    """ffmpeg's options for a sound as AAC: a plain copy, wherever that will do."""
    return COPY_SOUND if is_aac and not filters else ("-af", ",".join([AS_PLAYED, *filters]), *ENCODE_SOUND)


def measure(sound: str | Path, feed: Iterable[bytes] = ()) -> Loudness:
    return measure_input(("-i", sound, "-map", "0:a:0"), feed=feed)


def measure_input(source: Sequence[str | Path], *filters: str, feed: Iterable[bytes] = ()) -> Loudness:
    """`source` is ffmpeg's arguments for one sound."""
    meter = ",".join([*filters, AS_PLAYED, "ebur128=peak=sample:dualmono=true:framelog=verbose"])
    log = ffmpeg("-progress", "pipe:1", *source, "-af", meter, "-f", "null", "-", feed=feed, log_level="info")
    # ffmpeg prints an empty summary whenever it rebuilds its filters, so the last one counts.
    if not (summaries := _SUMMARY.findall(log)):
        raise Failure(Cause.FFMPEG, detail=f"no loudness in: {log[-500:]}")
    lufs, peak_db = map(float, summaries[-1])
    return Loudness(lufs, peak_db, seconds_written(log))


def correction(loudness: Loudness, target_lufs: float) -> list[str]:
    gain = target_lufs - loudness.lufs
    if abs(gain) <= TOLERANCE_LU or loudness.lufs < _QUIETEST_LUFS:
        return []
    would_clip = gain > 0 and loudness.peak_db + gain > PEAK_CEILING_DB
    return [f"volume={gain:.2f}dB", *[_LIMITER] * would_clip]
