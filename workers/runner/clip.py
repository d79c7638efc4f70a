"""Makes a preview's verified file from as few bytes as possible."""

from dataclasses import dataclass
from pathlib import Path

from workers.runner.ffmpeg import AS_WEB_MP4, COPY_PICTURE, COPY_SOUND, ENCODE_PICTURE, ENCODE_SOUND, ffmpeg
from workers.runner.segment_index import SegmentIndex, read_index
from workers.runner.toolbox import Toolbox
from workers.runner.transfer import Transfer, transferring
from workers.runner.verify import verifier
from workers.streams import Choice, Stream

# Holds the index of a video of about an hour and a half.
_HEAD_BYTES = 16 * 1024


@dataclass(frozen=True)
class Window:
    start: float
    seconds: float


@dataclass(frozen=True)
class _Excerpt:
    path: Path
    skip_seconds: float = 0


def cut_clip(tools: Toolbox, song: Path, window: Window, folder: Path) -> Path:
    """From a library song."""
    clip = folder / "clip.mp4"
    with verifier(tools, window.seconds) as verified:
        ffmpeg("-ss", str(window.start), "-i", song, "-t", str(window.seconds), "-c", "copy", *AS_WEB_MP4, clip)
        return verified(clip)


def make_clip(tools: Toolbox, choice: Choice, window: Window, folder: Path, max_bytes: int) -> Path:
    with transferring(tools, max_bytes) as transfer, verifier(tools, window.seconds) as verified:
        download = transfer.start(_download_excerpts, transfer, choice, window, folder)
        transfer.watch(download)
        return verified(_merge(choice, window, *download.result()))


def _merge(choice: Choice, window: Window, picture: _Excerpt, sound: _Excerpt) -> Path:
    clip = picture.path.with_name("clip.mp4")
    ffmpeg(
        *("-i", picture.path, "-ss", f"{sound.skip_seconds:.3f}", "-i", sound.path),
        *("-map", "0:v:0", "-map", "1:a:0", "-t", str(window.seconds)),
        *(COPY_PICTURE if choice.picture.is_h264 else ENCODE_PICTURE),
        *(COPY_SOUND if choice.sound.is_aac else ENCODE_SOUND),
        *AS_WEB_MP4,
        clip,
    )
    return clip


def _download_excerpts(transfer: Transfer, choice: Choice, window: Window, folder: Path) -> tuple[_Excerpt, _Excerpt]:
    sound_head = transfer.start(_download_index, transfer, choice.sound, folder / "sound.head")
    picture_index = _download_index(transfer, choice.picture, folder / "picture.head")
    sound_index = sound_head.result()
    if not picture_index or not sound_index:
        section = _download_section(transfer, choice, window, folder / "section.mkv")
        return section, section
    # A segment begins with a key frame, so a clip that starts with one needs no encoding.
    window = Window(picture_index.start_of_segment_at(window.start), window.seconds)
    sound = transfer.start(_download_segments, transfer, choice.sound, sound_index, window, folder / "sound")
    return _download_segments(transfer, choice.picture, picture_index, window, folder / "picture"), sound.result()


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


def _download_section(transfer: Transfer, choice: Choice, window: Window, target: Path) -> _Excerpt:
    """For streams without an index that we read: yt-dlp has ffmpeg seek in them."""
    section = {"section_start": window.start, "section_end": window.start + window.seconds, "ext": "mkv"}
    if choice.picture != choice.sound:
        formats = [stream.format for stream in choice.streams]
        section |= {"requested_formats": formats, "protocol": "+".join(it["protocol"] for it in formats)}
    return _Excerpt(transfer.download(choice.picture.format | section, target))
