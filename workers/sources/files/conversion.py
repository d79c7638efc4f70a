"""Makes a song or a preview of one of the owner's files. This runs in the runner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roadie.model.failures import Cause, Failure
from roadie.model.own_files import File, Sound
from roadie.model.soundness import Lengths, falls_short
from workers.media import ffmpeg
from workers.media.clips import CLIP_HEIGHT, CLIP_SECONDS, Window, window_for
from workers.media.ffmpeg import AS_WEB_MP4, COPY_PICTURE, COPY_SOUND, ENCODE_SOUND, FLAT_H264, H264, Arguments
from workers.media.sound import AS_PLAYED, correction, measure_input
from workers.runner.messages import Toolbox
from workers.sources.files import zips
from workers.sources.files.folders import suffix_of
from workers.sources.files.streams import Streams, as_input, read_streams, stated_seconds

GRAPHICS_BYTES_PER_SECOND = 7200

_PACKET_BYTES, _GRAPHICS_PACKET, _CLEAR, _SCROLL, _ROLL = 24, 9, 1, 20, 24
_MOST_FRAMES_PER_SECOND = 30


@dataclass(frozen=True, kw_only=True)
class Limits:
    """In place of the settings, whose module would add megabytes to each runner."""

    max_seconds: int
    max_bytes: int
    max_height: int
    target_lufs: float | None


def open_file(_tools: Toolbox, paths: list[Path], file: File, sound: Sound, limits: Limits, folder: Path) -> Streams:
    if suffix_of(file.path) == ".zip":
        paths = zips.unpack(paths[0], folder, limits.max_bytes)
    streams = read_streams(paths, file, sound, folder)
    _require_short_enough(_surely_lasts(streams), limits)
    if streams.graphics:
        _require_short_enough(_picture_seconds(streams) / 2, limits)
        (mended := folder / "mended.cdg").write_bytes(_with_every_clear(streams.graphics.read_bytes()))
        return replace(streams, graphics=mended)
    return streams


def _with_every_clear(graphics: bytes) -> bytearray:
    """Discs repeat the command to clear the screen, in case one is lost. ffmpeg obeys only the one numbered 0."""
    mended, cleared_to, shift = bytearray(graphics), None, (0, 0)
    for start in range(0, len(graphics) - _PACKET_BYTES + 1, _PACKET_BYTES):
        if graphics[start] & 0x3F == _GRAPHICS_PACKET:
            colour = graphics[start + 4] if graphics[start + 1] & 0x3F == _CLEAR else None
            if colour not in (None, cleared_to):
                mended[start + 5] = 0
            elif colour is not None and any(shift):  # A clear ends a scroll, but not in ffmpeg. A repeat can do that.
                mended[start + 1 : start + 7], shift = bytes([_ROLL, 0, 0, 0, 0, 0]), (0, 0)
            elif graphics[start + 1] & 0x3F in (_SCROLL, _ROLL):
                across, down = graphics[start + 5] & 0x37, graphics[start + 6] & 0x3F
                if (across, down) == shift:  # ffmpeg loses the picture in a scroll that moves nothing.
                    mended[start] = 0
                shift = across & 15, down & 15
            cleared_to = colour
    return mended


def make_song(tools: Toolbox, streams: Streams, limits: Limits, folder: Path) -> tuple[Path, float]:
    """The song, and its length."""
    seconds, levelling = _listen(streams, Window(0, limits.max_seconds + 1), limits)
    _require_short_enough(seconds, limits)
    if falls_short(seconds, stated := _surely_lasts(streams)):
        raise Failure(Cause.DAMAGED, detail=f"its sound lasts {seconds:.0f} s of {stated:.0f} s")
    # A disc's words end a little before its sound or a little after, but not half way.
    if streams.graphics and not 0.5 < (words := _picture_seconds(streams)) / seconds < 2:
        raise Failure(Cause.DAMAGED, detail=f"its words last {words:.0f} s, and its sound {seconds:.0f} s")
    whole = Window(0, seconds)
    is_small_enough = streams.media.stat().st_size <= limits.max_bytes
    copies_picture = is_small_enough and streams.browsers_play_picture(seconds, limits.max_height)
    copies_sound = streams.browsers_play_sound() and not (streams.channel_filters or levelling)
    picture = COPY_PICTURE if copies_picture else _encode_picture(streams, whole, limits.max_height)
    sound = COPY_SOUND if copies_sound else _encode_sound(streams, levelling)
    song = _write(tools, streams, whole, picture, sound, folder)
    if song.stat().st_size > limits.max_bytes:
        raise Failure(Cause.TOO_LARGE)
    return song, seconds


def make_clip(tools: Toolbox, streams: Streams, limits: Limits, folder: Path) -> Path:
    lengths = [_picture_seconds(streams), stated_seconds(streams.sound), stated_seconds(streams.container)]
    start = window_for(min(filter(None, lengths), default=0)).start
    seconds, levelling = _listen(streams, Window(start, CLIP_SECONDS), limits)
    window = Window(start, min(seconds, CLIP_SECONDS))
    picture, sound = _encode_picture(streams, window, CLIP_HEIGHT), _encode_sound(streams, levelling)
    return _write(tools, streams, window, picture, sound, folder)


def _picture_seconds(streams: Streams) -> float:
    if streams.graphics:
        return streams.graphics.stat().st_size / GRAPHICS_BYTES_PER_SECOND
    return stated_seconds(streams.picture)


def _surely_lasts(streams: Streams) -> float:
    """A file that gives less was cut short. An MP3 or an MPEG may state a length that is only a guess."""
    stated = stated_seconds(streams.sound)
    if streams.graphics and streams.container.get("format_name") not in ("mp3", "aac"):
        return min(stated, _picture_seconds(streams))
    return stated * streams.has_exact_times


def _require_short_enough(seconds: float, limits: Limits) -> None:
    if seconds > limits.max_seconds:
        raise Failure(Cause.TOO_LONG)


def _listen(streams: Streams, window: Window, limits: Limits) -> tuple[float, list[str]]:
    """How long the sound in the window really is, and the filters that level it."""
    source = (*_from(window), *as_input(streams.media), "-map", f"0:{streams.sound['index']}")
    loudness = measure_input(source, "asetpts=PTS-STARTPTS", f"atrim=end={window.seconds}", *streams.channel_filters)
    if not loudness.seconds:
        raise Failure(Cause.DAMAGED, detail="its sound can't be decoded")
    levelling = [] if limits.target_lufs is None else correction(loudness, limits.target_lufs)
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
        return "-vf", f"fps=15:start_time=0,{held},{cut},{doubled}", "-r", "15", *FLAT_H264
    frames, _, seconds = streams.picture.get("avg_frame_rate", "0/0").partition("/")
    rate = int(frames) / int(seconds) if int(frames) and int(seconds) else 25
    rate = rate if rate <= _MOST_FRAMES_PER_SECOND else min(rate / 2, _MOST_FRAMES_PER_SECOND)
    square = f"scale='trunc(min(ih,{height})*dar/2)*2':'trunc(min(ih,{height})/2)*2',setsar=1"
    timed = f"fps={max(rate, 15 if streams.words else 5)}:start_time=0,{held},trim=duration={window.seconds}"
    filters = f"yadif=deint=interlaced,{timed},{square}"
    if streams.words:
        streams.words.require_drawable()
        filters += f",{streams.words.filters(window.start)}"
    return "-vf", filters, *H264


def _encode_sound(streams: Streams, levelling: Sequence[str]) -> Arguments:
    # Silence fills a late start and any gaps, which keeps the sound in time.
    filters = ["aresample=async=1:first_pts=0", *streams.channel_filters, AS_PLAYED, *levelling]
    return "-af", ",".join(filters), *ENCODE_SOUND


def _write(
    tools: Toolbox, streams: Streams, window: Window, picture: Arguments, sound: Arguments, folder: Path
) -> Path:
    target, length = folder / "converted.mp4", ("-t", str(window.seconds))
    media = (*_from(window), *as_input(streams.media), "-map_chapters", "-1")
    sound = ("-map", f"0:{streams.sound['index']}", *sound, *length)
    with ffmpeg.verifier(tools, Lengths(window.seconds, window.seconds, window.seconds)) as verified:
        if streams.graphics:
            picture_file, sound_file = folder / "picture.mp4", folder / "sound.m4a"
            drawing = ("-f", "cdg", *as_input(streams.graphics), *picture, picture_file)
            ffmpeg.convert(tools, window.seconds, drawing, (*media, *sound, sound_file))
            ffmpeg.run("-i", picture_file, "-i", sound_file, "-c", "copy", *AS_WEB_MP4, target)
        else:
            # In one run: each of two would start an MPEG's clock at its own stream, and lose their offset.
            picture = ("-map", f"0:{streams.picture['index']}", *picture)
            ffmpeg.convert(tools, window.seconds, (*media, *picture, *sound, *AS_WEB_MP4, target))
        return verified(target)
