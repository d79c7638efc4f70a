"""Makes a preview's verified file from as few bytes as possible."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path

from workers.media.clips import Window, cut
from workers.media.ffmpeg import AS_WEB_MP4, COPY_PICTURE, ENCODE_PICTURE, ffmpeg
from workers.media.loudness import levelling, sound_options
from workers.media.verify import verifier
from workers.runner.toolbox import Toolbox
from workers.sources.youtube.segment_index import SegmentIndex, read_index
from workers.sources.youtube.streams import Choice, Stream
from workers.sources.youtube.transfer import Abandoned, Transfer, transferring
from workers.sources.youtube.warm import ytdlp_of

_LOOK_SECONDS = 0.05
# Holds the index of a video of about an hour and a half.
_HEAD_BYTES = 16 * 1024


@dataclass(frozen=True)
class _Excerpt:
    path: Path
    skip_seconds: float = 0


def make_clip(
    tools: Toolbox, choice: Choice, window: Window, folder: Path, max_bytes: int, target_lufs: float | None = None
) -> Path:
    clip = folder / "clip.mp4"
    lengths = choice.lengths(window.start + window.seconds).within(window.start, window.seconds)
    with transferring(tools, max_bytes) as transfer, verifier(tools, lengths) as verified:
        # ffmpeg takes longer to start than to measure a clip, so it starts now.
        sound = Future[Path]()
        filters = transfer.start(levelling, "pipe:0", target_lufs, _once_whole(transfer, sound))
        download = transfer.start(_download_inputs, tools, transfer, choice, window, folder, sound.set_result)
        transfer.watch(download)
        inputs = download.result()
        picture = COPY_PICTURE if choice.picture.is_h264 else ENCODE_PICTURE
        ffmpeg(*inputs, *picture, *sound_options(filters.result(), is_aac=choice.sound.is_aac), *AS_WEB_MP4, clip)
        return verified(clip)


def _once_whole(transfer: Transfer, file: Future[Path]) -> Iterator[bytes]:
    while wait([file], _LOOK_SECONDS).not_done:
        if transfer.abandoned.is_set():
            raise Abandoned
    yield file.result().read_bytes()


def _download_inputs(
    tools: Toolbox, transfer: Transfer, choice: Choice, window: Window, folder: Path, on_sound: Callable[[Path], None]
) -> list[str | Path]:
    """ffmpeg's arguments for reading the window from what was downloaded."""
    sound_head = transfer.start(_download_index, transfer, choice.sound, folder / "sound.head")
    picture_index = _download_index(transfer, choice.picture, folder / "picture.head")
    sound_index = sound_head.result()
    if not picture_index or not sound_index:
        download = _download_section if ytdlp_of(tools).ffmpeg_can_use_proxy else _download_whole_and_cut
        section = download(transfer, choice, window, folder / "section.mkv")
        on_sound(section)
        return ["-i", section]
    # A segment begins with a key frame, so a clip that starts with one needs no encoding.
    window = Window(picture_index.start_of_segment_at(window.start), window.seconds)
    picture = transfer.start(_download_segments, transfer, choice.picture, picture_index, window, folder / "picture")
    sound = _download_segments(transfer, choice.sound, sound_index, window, folder / "sound")
    on_sound(sound.path)
    return [
        *("-i", picture.result().path, "-ss", f"{sound.skip_seconds:.3f}", "-i", sound.path),
        *("-map", "0:v:0", "-map", "1:a:0", "-t", str(window.seconds)),
    ]


def _download_index(transfer: Transfer, stream: Stream, target: Path) -> SegmentIndex | None:
    if not stream.is_direct or stream.format.get("container") not in ("mp4_dash", "m4a_dash"):
        return None
    return read_index(_download_range(transfer, stream, 0, _HEAD_BYTES, target))


def _download_segments(
    transfer: Transfer, stream: Stream, index: SegmentIndex, window: Window, target: Path
) -> _Excerpt:
    span = index.covering(window.start, window.start + window.seconds)
    target.write_bytes(index.header + _download_range(transfer, stream, span.first_byte, span.end_byte, target))
    return _Excerpt(target, max(window.start - span.start, 0))


def _download_range(transfer: Transfer, stream: Stream, first_byte: int, end_byte: int, target: Path) -> bytes:
    headers = {**stream.format.get("http_headers", {}), "Range": f"bytes={first_byte}-{end_byte - 1}"}
    # yt-dlp's own chunking would carry on to the end of the file.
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
