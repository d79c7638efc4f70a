"""Brings a song's level to the target with one constant gain."""

import re
from dataclasses import dataclass
from pathlib import Path

from roadie.failures import Cause, Failure
from workers.runner.ffmpeg import ffmpeg

TOLERANCE_LU = 3
# Leaves room for the peaks between samples, and for those that the AAC encoder adds.
PEAK_CEILING_DB = -2
_SILENCE_LUFS = -70
# Less would not be worth a second generation of lossy encoding.
_SMALLEST_GAIN_DB = 1

_SUMMARY = re.compile(r"Summary:.*?I:\s+(\S+) LUFS.*?Peak:\s+(\S+) dBFS", re.DOTALL)


@dataclass(frozen=True)
class Loudness:
    lufs: float
    peak_db: float


def measure(sound: Path) -> Loudness:
    meter = "ebur128=peak=sample:framelog=verbose"
    log = ffmpeg("-i", sound, "-map", "0:a:0", "-af", meter, "-f", "null", "-", log_level="info")
    # ffmpeg prints an empty summary whenever it rebuilds its filters, so the last one counts.
    if not (summaries := _SUMMARY.findall(log)):
        raise Failure(Cause.DAMAGED, detail=f"no loudness in: {log[-500:]}")
    return Loudness(*map(float, summaries[-1]))


def gain_for(loudness: Loudness, target_lufs: float) -> float:
    """In dB. 0 leaves the sound as it is, bit for bit."""
    wanted = target_lufs - loudness.lufs
    if abs(wanted) <= TOLERANCE_LU or loudness.lufs <= _SILENCE_LUFS:
        return 0
    if wanted < 0:
        return wanted
    gain = min(wanted, PEAK_CEILING_DB - loudness.peak_db)
    return gain if gain >= _SMALLEST_GAIN_DB else 0
