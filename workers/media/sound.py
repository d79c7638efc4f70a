"""A song's sound: its level, its encoding and its key."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from roadie.host.processes import command
from roadie.model.failures import Cause, Failure
from roadie.model.soundness import Lengths
from workers.media import ffmpeg
from workers.media.ffmpeg import AS_WEB_MP4, COPY_PICTURE, COPY_SOUND, ENCODE_SOUND, QUIETLY
from workers.runner.messages import Toolbox

TOLERANCE_LU = 3
# Leaves room for the peaks between samples, and for those that the AAC encoder adds.
PEAK_CEILING_DB = -2
# A limited peak has sharp edges, on which the encoder overshoots further.
_LIMITER = f"alimiter=limit={10 ** (-4 / 20):.3f}:level=false"
# It looks ahead, and so is late. Its own option against that is too new for Ubuntu 22.04.
_LIMITER += ",atrim=start=0.00497,asetpts=PTS-0.00497/TB"
# Anything quieter is hiss, or silence.
_QUIETEST_LUFS = -55
# As it will be played. Mono stays mono, which a browser sends to both speakers at its full level.
AS_PLAYED = "aresample,aformat=channel_layouts=stereo|mono"

_SUMMARY = re.compile(r"Summary:.*?I:\s+(\S+) LUFS.*?Peak:\s+(\S+) dBFS", re.DOTALL)

_FRAME_SAMPLES = 1024
_OVERLAP_FRAMES = 16
_SHORTEST_PART_SECONDS = 15
_MOST_PARTS = 4
_OVERLAP_SECONDS = 5  # In which to find a good place for a seam.
HERTZ = 44100
PLAIN_BYTES_PER_SECOND = 200_000
"""Of a sound that is not compressed."""
HALF_DB = 6.02


@dataclass(frozen=True)
class Loudness:
    lufs: float
    peak_db: float
    seconds: float = 0


def levelling(sound: str | Path, target_lufs: float | None, feed: Iterable[bytes] = ()) -> list[str]:
    """The filters that bring this sound to the right level."""
    return [] if target_lufs is None else correction(measure(sound, feed), target_lufs)


def sound_options(filters: Sequence[str], *, is_aac: bool) -> tuple[str, ...]:
    """ffmpeg's options for a sound as AAC: a plain copy, wherever that will do."""
    return COPY_SOUND if is_aac and not filters else ("-af", ",".join([AS_PLAYED, *filters]), *ENCODE_SOUND)


def measure(sound: str | Path, feed: Iterable[bytes] = ()) -> Loudness:
    return measure_input(("-i", sound, "-map", "0:a:0"), feed=feed)


def measure_input(source: Sequence[str | Path], *filters: str, feed: Iterable[bytes] = ()) -> Loudness:
    """`source` is ffmpeg's arguments for one sound."""
    meter = ",".join([*filters, AS_PLAYED, "ebur128=peak=sample:dualmono=true:framelog=verbose"])
    log = ffmpeg.run("-progress", "pipe:1", *source, "-af", meter, "-f", "null", "-", feed=feed, log_level="info")
    # ffmpeg prints an empty summary whenever it rebuilds its filters, so the last one counts.
    if not (summaries := _SUMMARY.findall(log)):
        raise Failure(Cause.FFMPEG, detail=f"no loudness in: {log[-500:]}")
    lufs, peak_db = map(float, summaries[-1])
    return Loudness(lufs, peak_db, ffmpeg.seconds_written(log))


def correction(loudness: Loudness, target_lufs: float, tolerance: float = TOLERANCE_LU) -> list[str]:
    """One constant gain, and a limiter for the few peaks that would then clip."""
    gain = target_lufs - loudness.lufs
    if abs(gain) <= tolerance or loudness.lufs < _QUIETEST_LUFS:
        return []
    would_clip = gain > 0 and loudness.peak_db + gain > PEAK_CEILING_DB
    return [f"volume={gain:.2f}dB", *[_LIMITER] * would_clip]


def parts_for(seconds: float) -> int:
    return min(os.cpu_count() or 1, _MOST_PARTS, int(seconds // _SHORTEST_PART_SECONDS))


def encode_in_parts(sound: Path, filters: Sequence[str], seconds: float, parts: int) -> Path:
    """Bare AAC frames, beside the sound. ffmpeg's coder uses one core, and would outlast the picture's download.

    Each part begins and ends some frames beyond its share. By then the coders have settled on the same windows, so
    their frames join without a click.
    """
    share = int(seconds * HERTZ / _FRAME_SAMPLES / parts)
    paths = [sound.with_name(f"part{place}.aac") for place in range(parts)]
    with ExitStack() as stack:
        programs = []
        for place, path in enumerate(paths):
            trim = f"atrim=start_sample={max(place * share - _OVERLAP_FRAMES, 0) * _FRAME_SAMPLES}"
            if place < parts - 1:
                trim += f":end_sample={((place + 1) * share + _OVERLAP_FRAMES) * _FRAME_SAMPLES}"
            options = sound_options([*filters, f"aresample=osr={HERTZ}", trim], is_aac=False)
            programs.append(stack.enter_context(ffmpeg.started(*QUIETLY, "-i", sound, "-map", "0:a:0", *options, path)))
        for program in programs:
            program.finish()
    with (joined := sound.with_name("joined.aac")).open("wb") as file:
        for place, path in enumerate(paths):
            # A coder's first frame comes before its first sample.
            frames = list(_frames(path.read_bytes()))[1 + (_OVERLAP_FRAMES if place else 0) :]
            file.writelines(frames[:share] if place < parts - 1 else frames)
    return joined


def _frames(adts: bytes) -> Iterator[bytes]:
    start = 0
    while length := int.from_bytes(adts[start + 3 : start + 6]) >> 5 & 0x1FFF:
        yield adts[start : start + length]
        start += length


def lengths_of(song: Path) -> Lengths:
    """Of one that has been verified."""
    streams = ffmpeg.probe("-show_entries", "stream=codec_type,duration", song)["streams"]
    seconds = {stream["codec_type"]: float(stream["duration"]) for stream in streams}
    return Lengths(max(seconds.values()), seconds["video"], seconds["audio"])


def with_sound(picture: Callable[[], Path], sound: Path, filters: Sequence[str], seconds: float) -> Path:
    """A picture with a new sound, beside that sound. The picture may still be in the making."""
    options, target = sound_options(filters, is_aac=False), sound.with_suffix(".mp4")
    if (parts := parts_for(seconds)) > 1:
        sound, options = encode_in_parts(sound, filters, seconds, parts), COPY_SOUND
    inputs = ("-i", picture(), "-i", sound, "-map", "0:v:0", "-map", "1:a:0")
    ffmpeg.run(*inputs, *COPY_PICTURE, *options, *AS_WEB_MP4, target)
    return target


def shift(tools: Toolbox, song: Path, semitones: int, folder: Path) -> Path:
    """Into another key, with the same picture, length and timing. `song` is verified and level already.

    A stretcher uses one core, so each core takes a part.
    """
    lengths, sound = lengths_of(song), folder / "shifted.wav"
    length, count = round(lengths.audio * HERTZ), max(parts_for(lengths.audio), 1)
    ends = [length * (place + 1) // count for place in range(count)]
    starts = [0, *(end - _OVERLAP_SECONDS * HERTZ for end in ends[:-1])]
    parts = {start: folder / f"from{start}.wav" for start in starts}
    # Silence fills a late start. The stretcher may raise the peaks.
    plain = f"aresample={HERTZ}:async=1:first_pts=0,volume=0.5,apad=pad_dur=1"
    cuts = (
        f"atrim=start_sample={start}:end_sample={end + HERTZ // 2}" for start, end in zip(starts, ends, strict=True)
    )
    filters = (f"{plain},{cut},asetpts=N/SR/TB,{_pitch_filter(semitones)}" for cut in cuts)
    runs = [("-i", song, "-map", "0:a:0", "-af", it, path) for it, path in zip(filters, parts.values(), strict=True)]
    with ffmpeg.verifier(tools, lengths) as verified, ThreadPoolExecutor(1) as background:
        ffmpeg.convert(tools, (length - starts[-1]) / HERTZ, *reversed(runs))
        before, pieces = background.submit(measure, song), (f"{start}:{path}" for start, path in parts.items())
        with ffmpeg.started(*command("workers.media.seams", str(sound), str(length), *pieces)) as joining:
            joining.finish()
        # The ear is less keen at lower pitches, so another key has another loudness.
        gain = correction(measure(sound), before.result().lufs, tolerance=0)
        return verified(with_sound(lambda: song, sound, gain, lengths.audio))


def _pitch_filter(semitones: int) -> str:
    """Playing faster, and stretching back. rubberband's own resampler is slow, and it has less to do on less sound."""
    rate = round(HERTZ * 2 ** (semitones / 12))
    stretcher = "rubberband=channels=together:tempo" if ffmpeg.has_filter("rubberband") else "atempo"
    steps = [f"asetrate={rate},aresample={HERTZ}", f"{stretcher}={HERTZ / rate:.8f}"]
    return ",".join(steps if semitones > 0 else reversed(steps))
