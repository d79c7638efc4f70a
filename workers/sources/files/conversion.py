"""Makes a song or a preview of one of the owner's files. This runs in the runner."""

from collections.abc import Sequence
from pathlib import Path

from roadie.base.files import MEGABYTE
from roadie.library.collection import File
from roadie.library.sounds import Sound
from roadie.model.failures import Cause, Failure
from roadie.model.soundness import Lengths
from roadie.settings.groups import WorkerSettings
from workers.media.clips import CLIP_HEIGHT, CLIP_SECONDS, Window, window_for
from workers.media.conversion import Arguments, convert
from workers.media.ffmpeg import AS_WEB_MP4, COPY_PICTURE, COPY_SOUND, ENCODE_SOUND, H264
from workers.media.loudness import AS_PLAYED, correction, measure_input
from workers.media.verify import verifier
from workers.runner.toolbox import Toolbox
from workers.sources.files import zips
from workers.sources.files.folders import locate, suffix_of
from workers.sources.files.streams import Streams, as_input, read_streams, stated_seconds

GRAPHICS_BYTES_PER_SECOND = 7200

_MOST_FRAMES_PER_SECOND = 30


def open_file(_tools: Toolbox, file: File, sound: Sound, settings: WorkerSettings, folder: Path) -> Streams:
    paths = locate(settings.collection, file)
    if suffix_of(file.path) == ".zip":
        paths = zips.unpack(paths[0], folder, settings.max_song_mb * MEGABYTE)
    streams = read_streams(paths, sound, is_multiplex=file.is_multiplex)
    _require_short_enough(_surely_lasts(streams), settings)
    return streams


def make_song(tools: Toolbox, streams: Streams, settings: WorkerSettings, folder: Path) -> tuple[Path, float]:
    """The song, and its length."""
    seconds, levelling = _listen(streams, Window(0, settings.max_song_seconds + 1), settings)
    _require_short_enough(seconds, settings)
    whole, max_bytes = Window(0, seconds), settings.max_song_mb * MEGABYTE
    copies_picture = streams.browsers_play_picture(seconds) and streams.media.stat().st_size <= max_bytes
    copies_sound = streams.browsers_play_sound() and not (streams.channel_filters or levelling)
    options = (
        *(COPY_PICTURE if copies_picture else _encode_picture(streams, whole, settings.max_height)),
        *(COPY_SOUND if copies_sound else _encode_sound(streams, levelling)),
    )
    song = _write(tools, streams, whole, options, Lengths(_surely_lasts(streams), seconds, seconds), folder)
    if song.stat().st_size > max_bytes:
        raise Failure(Cause.TOO_LARGE)
    return song, seconds


def make_clip(tools: Toolbox, streams: Streams, settings: WorkerSettings, folder: Path) -> Path:
    lengths = [_picture_seconds(streams), stated_seconds(streams.sound), stated_seconds(streams.container)]
    start = window_for(min(filter(None, lengths), default=0)).start
    seconds, levelling = _listen(streams, Window(start, CLIP_SECONDS), settings)
    window = Window(start, min(seconds, CLIP_SECONDS))
    options = (*_encode_picture(streams, window, CLIP_HEIGHT), *_encode_sound(streams, levelling))
    return _write(tools, streams, window, options, Lengths(window.seconds, window.seconds, window.seconds), folder)


def _picture_seconds(streams: Streams) -> float:
    if streams.graphics:
        return streams.graphics.stat().st_size / GRAPHICS_BYTES_PER_SECOND
    return stated_seconds(streams.picture)


def _surely_lasts(streams: Streams) -> float:
    """A file that gives less was cut short. An MP3 or an MPEG may state a length that is only a guess."""
    stated = stated_seconds(streams.sound)
    return min(stated, _picture_seconds(streams)) if streams.graphics else stated * streams.has_exact_times


def _require_short_enough(seconds: float, settings: WorkerSettings) -> None:
    if seconds > settings.max_song_seconds:
        raise Failure(Cause.TOO_LONG)


def _listen(streams: Streams, window: Window, settings: WorkerSettings) -> tuple[float, list[str]]:
    """How long the sound in the window really is, and the filters that level it."""
    source = (*_from(window), *as_input(streams.media), "-map", f"0:{streams.sound['index']}")
    loudness = measure_input(source, "asetpts=PTS-STARTPTS", f"atrim=end={window.seconds}", *streams.channel_filters)
    if not loudness.seconds:
        raise Failure(Cause.DAMAGED, detail="its sound can't be decoded")
    levelling = [] if settings.target_lufs is None else correction(loudness, settings.target_lufs)
    return loudness.seconds + max(streams.delay(streams.sound) - window.start, 0), levelling


def _from(window: Window) -> Arguments:
    return ("-ss", str(window.start)) if window.start else ()


def _encode_picture(streams: Streams, window: Window, height: int) -> Arguments:
    """The last frame is held until the sound ends."""
    held = "tpad=stop=-1:stop_mode=clone"
    if streams.graphics:
        # Read from the start even for a preview, since the palette is loaded only once.
        cut = f"trim=start={window.start}:duration={window.seconds},setpts=PTS-STARTPTS"
        doubled = "scale=600:432:flags=neighbor"  # Or halving the colours' resolution would smear the letters.
        return "-vf", f"fps=15:start_time=0,{held},{cut},{doubled}", "-r", "15", *H264, "-preset", "ultrafast"
    frames, _, seconds = streams.picture.get("avg_frame_rate", "0/0").partition("/")
    rate = int(frames) / int(seconds) if int(frames) and int(seconds) else 25
    rate = rate if rate <= _MOST_FRAMES_PER_SECOND else min(rate / 2, _MOST_FRAMES_PER_SECOND)
    square = f"scale='trunc(min(ih,{height})*dar/2)*2':'trunc(min(ih,{height})/2)*2',setsar=1"
    timed = f"fps={max(rate, 5)}:start_time=0,{held},trim=duration={window.seconds}"
    return "-vf", f"yadif=deint=interlaced,{timed},{square}", *H264


def _encode_sound(streams: Streams, levelling: Sequence[str]) -> Arguments:
    # Silence fills a late start and any gaps, which keeps the sound in time.
    filters = ["aresample=async=1:first_pts=0", *streams.channel_filters, AS_PLAYED, *levelling]
    return "-af", ",".join(filters), *ENCODE_SOUND


def _write(
    tools: Toolbox, streams: Streams, window: Window, options: Arguments, lengths: Lengths, folder: Path
) -> Path:
    """In one run: each of two would start an MPEG's clock at its own stream, and lose their offset."""
    target = folder / "converted.mp4"
    graphics = ("-f", "cdg", *as_input(streams.graphics)) if streams.graphics else ()
    picture = "1:0" if graphics else f"0:{streams.picture['index']}"
    inputs = (*_from(window), *as_input(streams.media), *graphics)
    maps = ("-map", picture, "-map", f"0:{streams.sound['index']}", "-map_chapters", "-1")
    with verifier(tools, lengths) as verified:
        convert(tools, window.seconds, (*inputs, *maps, *options, "-t", str(window.seconds), *AS_WEB_MP4, target))
        return verified(target)
