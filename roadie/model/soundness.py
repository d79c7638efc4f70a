"""Whether a song's streams are whole, judged from ffprobe's account of them."""

from dataclasses import dataclass
from typing import Any

# Don't turn parsing off to save time: only the parser finds a hole in a stream.
PROBE_ARGUMENTS = ("-count_packets", "-show_entries", "stream=codec_type,codec_name,duration,nb_frames,nb_read_packets")

_CODECS = {"video": "h264", "audio": "aac"}


@dataclass(frozen=True)
class Lengths:
    """How long a file must be, in seconds. An upload's picture and sound needn't end together."""

    whole: float
    video: float = 0
    audio: float = 0

    def within(self, start: float, seconds: float) -> "Lengths":
        return Lengths(seconds, min(self.video - start, seconds), min(self.audio - start, seconds))


def find_problem(streams: list[dict[str, Any]], lengths: Lengths) -> str | None:
    longest = 0.0
    for kind, codec in _CODECS.items():
        stream = next((it for it in streams if it.get("codec_type") == kind), None)
        if stream is None or stream.get("codec_name") != codec:
            return f"there is no {codec} {kind} stream"
        if falls_short(length := float(stream.get("duration", 0)), expected := getattr(lengths, kind)):
            return f"the {kind} stream lasts {length:.1f} s of {expected:.0f} s"
        if int(stream.get("nb_read_packets", 0)) < max(int(stream.get("nb_frames", 0)), 1):
            return f"some of the {kind} stream's packets can't be read"
        longest = max(longest, length)
    return f"it lasts {longest:.1f} s of {lengths.whole:.0f} s" if falls_short(longest, lengths.whole) else None


def falls_short(length: float, expected: float) -> bool:
    """Stated lengths are often rounded, or estimated from a bit rate."""
    return length < expected - min(max(2, expected / 20), 10)
