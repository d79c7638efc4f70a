"""Reads the `sidx` box of a DASH MP4, which says where in the file each few seconds lie."""

import struct
from dataclasses import dataclass


@dataclass(frozen=True)
class Segment:
    """Bytes from `first_byte` up to `end_byte` hold the time from `start` up to `end`."""

    start: float
    end: float
    first_byte: int
    end_byte: int


@dataclass(frozen=True)
class SegmentIndex:
    header: bytes
    """The boxes before the index, which any run of segments needs in front to be a file."""
    segments: tuple[Segment, ...]

    def start_of_segment_at(self, time: float) -> float:
        return max((it.start for it in self.segments if it.start <= time), default=self.segments[0].start)

    def covering(self, start: float, end: float) -> Segment:
        touched = [it for it in self.segments if it.end > start and it.start < end] or [self.segments[-1]]
        return Segment(touched[0].start, touched[-1].end, touched[0].first_byte, touched[-1].end_byte)


def read_index(head: bytes) -> SegmentIndex | None:
    """None unless the start of the file holds a whole, flat index."""
    offset = 0
    try:
        while True:
            size, kind = struct.unpack_from(">I4s", head, offset)
            if size < 8:
                return None
            if kind == b"sidx":
                segments = _segments(head[offset + 8 : offset + size], offset + size)
                return SegmentIndex(head[:offset], segments) if segments else None
            offset += size
    except (struct.error, ZeroDivisionError):
        return None


def _segments(box: bytes, box_end: int) -> tuple[Segment, ...]:
    layout = ">8xIQQ2xH" if box[:1] == b"\1" else ">8xIII2xH"
    timescale, ticks, gap, count = struct.unpack_from(layout, box)
    byte = box_end + gap
    segments = []
    for place in range(count):
        size, duration = struct.unpack_from(">II", box, struct.calcsize(layout) + 12 * place)
        if size >> 31:  # It points to another index.
            return ()
        segments.append(Segment(ticks / timescale, (ticks + duration) / timescale, byte, byte + size))
        ticks, byte = ticks + duration, byte + size
    return tuple(segments)
