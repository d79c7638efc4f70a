"""Makes a song's verified file. The sound is measured as it arrives, and merged while the picture does."""

from collections.abc import Iterable
from concurrent.futures import wait
from contextlib import closing
from functools import cache
from pathlib import Path

from roadie.model.failures import Failure
from workers.media import ffmpeg
from workers.media.ffmpeg import AS_WEB_MP4, COPY_PICTURE, COPY_SOUND, ENCODE_PICTURE, LOOK_SECONDS, Arguments
from workers.media.sound import encode_in_parts, levelling, parts_for, sound_options
from workers.runner.messages import Toolbox
from workers.sources.youtube.questions import ready_to_download
from workers.sources.youtube.streams import Choice, Stream
from workers.sources.youtube.transfer import Transfer


def make_song(
    tools: Toolbox, choice: Choice, seconds: float, folder: Path, max_bytes: int, target_lufs: float | None
) -> Path:
    choice = ready_to_download(tools, choice)
    lengths = choice.lengths(seconds)
    with (
        closing(Transfer(tools, max_bytes)) as transfer,
        ffmpeg.verifier(tools, lengths) as verified,
        ffmpeg.progress_of(tools, seconds) as (progress, tell_progress),
    ):
        picture = _Download(transfer, choice.picture, folder / "picture")
        sound = picture if choice.sound == choice.picture else _Download(transfer, choice.sound, folder / "sound")

        def assemble() -> Path:
            source, feed = sound.as_input()
            filters = levelling(source, target_lufs, feed)
            path, options = sound.whole.result(), sound_options(filters, is_aac=choice.sound.is_aac)
            # A sound that shares the picture's file may start late, which bare frames can't say.
            if options != COPY_SOUND and sound is not picture and (parts := parts_for(lengths.audio or seconds)) > 1:
                path, options = encode_in_parts(path, filters, lengths.audio or seconds, parts), COPY_SOUND
            return _merge(picture, path, (*options, *progress))

        song = transfer.start(assemble)
        transfer.watch(picture.whole, sound.whole)
        while wait([song], LOOK_SECONDS).not_done:
            # Only encoding a picture takes so long that it must wait for its turn at the processor.
            if not choice.picture.is_h264:
                tell_progress()
        return verified(song.result())


def _merge(picture: "_Download", sound: Path, options: Arguments) -> Path:
    song = sound.with_name("song.mp4")
    source, feed = picture.as_input()
    queue = _long_queue() if feed else ()
    inputs = (*queue, "-i", str(source), *queue, "-i", str(sound), "-map", "0:v:0", "-map", "1:a:0")
    coder = COPY_PICTURE if picture.stream.is_h264 else ENCODE_PICTURE
    ffmpeg.run(*inputs, *coder, *options, *AS_WEB_MP4, song, feed=feed)
    return song


@cache
def _long_queue() -> tuple[str, ...]:
    """ffmpeg 5 sleeps whenever a pipe's queue of 8 packets runs dry, and falls behind. 9.1 refuses the option."""
    option = ("-thread_queue_size", "4096")
    try:
        ffmpeg.run(*option, "-f", "lavfi", "-i", "anullsrc", "-t", "0.01", "-f", "null", "-")
    except Failure:
        return ()
    return option


class _Download:
    def __init__(self, transfer: Transfer, stream: Stream, path: Path) -> None:
        self._transfer, self.stream, self._path = transfer, stream, path
        self.whole = transfer.start(transfer.download, stream.format, path, stream.size_bytes)

    def as_input(self) -> tuple[str | Path, Iterable[bytes]]:
        """What ffmpeg should read, and what to feed it."""
        # Only DASH promises to keep its index in front, so that it can be read without seeking.
        is_dash = str(self.stream.format.get("container")).endswith("_dash")
        if is_dash and self.stream.is_familiar and not self.whole.done():
            return "pipe:0", self._transfer.follow(self._path, self.whole)
        return self.whole.result(), ()
