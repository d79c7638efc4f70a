"""Makes a preview's verified file from as few bytes as possible."""

import struct
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from workers.media import ffmpeg
from workers.media.clips import Window, cut
from workers.media.ffmpeg import AS_WEB_MP4, COPY_PICTURE, ENCODE_PICTURE
from workers.media.sound import levelling, sound_options
from workers.runner.messages import Toolbox
from workers.sources.youtube.questions import ready_to_download
from workers.sources.youtube.streams import Choice, Stream
from workers.sources.youtube.transfer import Transfer
from workers.sources.youtube.warm import ytdlp_of

# Holds the index of a video of about an hour and a half.
_HEAD_BYTES = 16 * 1024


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


def make_clip(
    tools: Toolbox, choice: Choice, window: Window, folder: Path, max_bytes: int, target_lufs: float | None = None
) -> Path:
    choice = ready_to_download(tools, choice)
    clip = folder / "clip.mp4"
    lengths = choice.lengths(window.start + window.seconds).within(window.start, window.seconds)
    with closing(Transfer(tools, max_bytes)) as transfer, ffmpeg.verifier(tools, lengths) as verified:
        download = transfer.start(_download_inputs, tools, transfer, choice, window, folder, target_lufs)
        transfer.watch(download)
        inputs, filters = download.result()
        picture = COPY_PICTURE if choice.picture.is_h264 else ENCODE_PICTURE
        ffmpeg.run(*inputs, *picture, *sound_options(filters.result(), is_aac=choice.sound.is_aac), *AS_WEB_MP4, clip)
        return verified(clip)


def _download_inputs(
    tools: Toolbox, transfer: Transfer, choice: Choice, window: Window, folder: Path, target_lufs: float | None
) -> tuple[list[str | Path], Future[list[str]]]:
    """ffmpeg's arguments for reading the window from what was downloaded, and the filters that level it."""
    sound_head = transfer.start(_download_index, transfer, choice.sound, folder / "sound.head")
    picture_index = _download_index(transfer, choice.picture, folder / "picture.head")
    sound_index = sound_head.result()
    if not picture_index or not sound_index:
        ffmpeg_can_download = choice.is_familiar and ytdlp_of(tools).ffmpeg_can_use_proxy
        download = _download_section if ffmpeg_can_download else _download_whole_and_cut
        section = download(transfer, choice, window, folder / "section.mkv")
        return ["-i", section], transfer.start(levelling, section, target_lufs)
    # A segment begins with a key frame, so a clip that starts with one needs no encoding.
    window = Window(picture_index.start_of_segment_at(window.start), window.seconds)
    picture = _Excerpt(transfer, choice.picture, picture_index, window, folder / "picture")
    sound = _Excerpt(transfer, choice.sound, sound_index, window, folder / "sound")
    filters = transfer.start(levelling, "pipe:0", target_lufs, sound.as_it_arrives())
    inputs: list[str | Path] = ["-i", picture.whole(), "-ss", f"{sound.skip_seconds:.3f}", "-i", sound.whole()]
    return [*inputs, "-map", "0:v:0", "-map", "1:a:0", "-t", str(window.seconds)], filters


class _Excerpt:
    """The segments that cover a window. Behind the stream's header, they are a file."""

    def __init__(self, transfer: Transfer, stream: Stream, index: SegmentIndex, window: Window, path: Path) -> None:
        span = index.covering(window.start, window.start + window.seconds)
        self.skip_seconds = max(window.start - span.start, 0)
        self._transfer, self._header, self._path = transfer, index.header, path
        self._segments = transfer.start(_download_range, transfer, stream, span.first_byte, span.end_byte, path)

    def as_it_arrives(self) -> Iterator[bytes]:
        return chain([self._header], self._transfer.follow(self._path, self._segments))

    def whole(self) -> Path:
        (file := self._path.with_suffix(".mp4")).write_bytes(self._header + self._segments.result())
        return file


def _download_index(transfer: Transfer, stream: Stream, target: Path) -> SegmentIndex | None:
    if not stream.is_direct or stream.format.get("container") not in ("mp4_dash", "m4a_dash"):
        return None
    return read_index(_download_range(transfer, stream, 0, _HEAD_BYTES, target))


def _download_range(transfer: Transfer, stream: Stream, first_byte: int, end_byte: int, target: Path) -> bytes:
    headers = {**stream.format.get("http_headers", {}), "Range": f"bytes={first_byte}-{end_byte - 1}"}
    # With a range size, the download would carry on to the end of the file.
    return transfer.download(stream.format | {"http_headers": headers, "downloader_options": {}}, target).read_bytes()


def _download_section(transfer: Transfer, choice: Choice, window: Window, target: Path) -> Path:
    """For streams without an index that we read: yt-dlp has ffmpeg seek in them."""
    section = {"section_start": window.start, "section_end": window.start + window.seconds, "ext": "mkv"}
    if choice.picture != choice.sound:
        formats = [stream.format for stream in choice.streams]
        section |= {"requested_formats": formats, "protocol": "+".join(it["protocol"] for it in formats)}
    return transfer.download(choice.picture.format | section, target)


def _download_whole_and_cut(transfer: Transfer, choice: Choice, window: Window, target: Path) -> Path:
    """The last resort, which costs the bytes of a small copy of the song."""
    whole = [transfer.download(it.format, target.with_name(f"whole{place}")) for place, it in enumerate(choice.streams)]
    return cut(whole, window, target)
