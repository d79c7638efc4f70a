"""Makes a song's verified file. The sound is levelled and the merge runs while the picture is still arriving."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, wait
from pathlib import Path

from workers.media import loudness
from workers.media.ffmpeg import (
    AS_WEB_MP4,
    BLOCK_BYTES,
    COPY_PICTURE,
    COPY_SOUND,
    ENCODE_PICTURE,
    ffmpeg,
)
from workers.media.verify import verifier
from workers.runner.toolbox import Toolbox
from workers.sources.youtube.streams import Choice, Stream
from workers.sources.youtube.transfer import Abandoned, Transfer, transferring

_FOLLOW_SECONDS = 0.01
# With its default of 8 packets, ffmpeg sleeps whenever a pipe's queue runs dry, and falls behind the download.
_LONG_QUEUE = ("-thread_queue_size", "4096")


def make_song(
    tools: Toolbox, choice: Choice, seconds: float, folder: Path, max_bytes: int, target_lufs: float | None
) -> Path:
    with transferring(tools, max_bytes) as transfer, verifier(tools, choice.lengths(seconds)) as verified:

        def start_download(stream: Stream, name: str) -> Future[Path]:
            return transfer.start(transfer.download, stream.format, folder / name, stream.size_bytes)

        picture = start_download(choice.picture, "picture")
        sound = picture if choice.sound == choice.picture else start_download(choice.sound, "sound")

        def assemble() -> Path:
            ready_sound = _prepare_sound(sound.result(), choice.sound, target_lufs)
            return _merge(transfer, choice.picture, folder / "picture", picture, ready_sound)

        song = transfer.start(assemble)
        transfer.watch(picture, sound)
        return verified(song.result())


def _prepare_sound(sound: Path, stream: Stream, target_lufs: float | None) -> Path:
    """A file with the sound as AAC at the right level: the download itself, wherever it can be."""
    if (options := loudness.sound_options(sound, target_lufs, is_aac=stream.is_aac)) == COPY_SOUND:
        return sound
    encoded = sound.with_name("encoded.m4a")
    ffmpeg("-i", sound, "-map", "0:a:0", *options, encoded)
    return encoded


def _merge(transfer: Transfer, stream: Stream, picture: Path, download: Future[Path], sound: Path) -> Path:
    song = picture.with_name("song.mp4")
    # Only DASH promises to keep its index in front, so that it can be read without seeking.
    can_follow = str(stream.format.get("container")).endswith("_dash") and not download.done()
    ffmpeg(
        *(*_LONG_QUEUE, "-i", "pipe:0" if can_follow else download.result(), *_LONG_QUEUE, "-i", sound),
        *("-map", "0:v:0", "-map", "1:a:0"),
        *(COPY_PICTURE if stream.is_h264 else ENCODE_PICTURE),
        *COPY_SOUND,
        *AS_WEB_MP4,
        song,
        feed=_follow(transfer, picture, download) if can_follow else (),
    )
    return song


def _follow(transfer: Transfer, path: Path, download: Future[Path]) -> Iterator[bytes]:
    """A file's bytes as they are written."""
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb", buffering=0) as file:
        while not transfer.abandoned.is_set():
            was_complete = download.done()
            if block := file.read(BLOCK_BYTES):
                yield block
            elif was_complete:
                download.result()
                return
            else:
                wait([download], _FOLLOW_SECONDS)
    raise Abandoned
