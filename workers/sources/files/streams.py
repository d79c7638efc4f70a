"""What a file holds, and which of its sounds has no singer."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadie.model.failures import Cause, Failure
from roadie.model.own_files import Sound
from workers.media.ffmpeg import Arguments, probe

# ffmpeg goes by a file's contents, and a playlist would have it open other files and addresses.
_FORMATS = "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,rm,dv,mxf,mp3,wav,flac,aac,cdg"
_NO_SINGER = re.compile(
    r"instrumental|karaoke|backing|accomp|music|(?:off|no|without)[ _-]?(?:lead )?vo[ci]|伴奏|伴唱|消音|カラオケ|반주",
    re.I,
)
_SINGER = re.compile(r"vocal|voice|original|guide|singer|原唱|[導导]唱|人[声聲]", re.I)
_CHANNELS = {Sound.LEFT: "c0", Sound.RIGHT: "c1"}
_PLAYABLE_PROFILES = ("Baseline", "Constrained Baseline", "Main", "High")

_ASF_PROPERTIES = re.escape(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
_STATED_SIZES = {
    re.compile(rb"RIFF(....)(?:AVI |WAVE)", re.S): "<I",
    re.compile(rb"0&\xb2u.*?" + _ASF_PROPERTIES + rb".{24}(.{8})", re.S): "<Q",
    re.compile(rb"FLV.*?\x08filesize\0(.{8})", re.S): ">d",
    re.compile(rb"\xff.{12,35}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.S): ">I",  # MP3
}

Stream = dict[str, Any]


def as_input(path: Path) -> Arguments:
    return "-protocol_whitelist", "file", "-format_whitelist", _FORMATS, "-i", f"file:{path}"


@dataclass(frozen=True, kw_only=True)
class Streams:
    media: Path
    """The video, or the sound of a pair."""
    graphics: Path | None
    container: Stream
    picture: Stream
    sound: Stream
    channel_filters: tuple[str, ...]
    choices: dict[str, str]
    """The sounds that the file really has, each with any label that it gives them."""

    @property
    def has_exact_times(self) -> bool:
        return str(self.container.get("format_name")).startswith(("mov", "matroska"))

    def delay(self, stream: Stream) -> float:
        return max(float(stream.get("start_time", 0)) - float(self.container.get("start_time", 0)), 0)

    def browsers_play_picture(self, seconds: float) -> bool:
        """Chromium never ends a song whose picture stops before its sound."""
        it = self.picture
        is_plain = it.get("pix_fmt") in ("yuv420p", "yuvj420p") and it.get("profile") in _PLAYABLE_PROFILES
        is_progressive = it.get("field_order", "progressive") in ("progressive", "unknown")
        is_long_enough = stated_seconds(it) > seconds - 0.25
        return self._may_copy(it, "h264") and is_plain and is_progressive and is_long_enough

    def browsers_play_sound(self) -> bool:
        it = self.sound
        return self._may_copy(it, "aac") and it.get("profile") in ("LC", "HE-AAC") and it.get("channels") in (1, 2)

    def _may_copy(self, stream: Stream, codec: str) -> bool:
        return stream.get("codec_name") == codec and self.has_exact_times and self.delay(stream) < 0.1


def read_streams(paths: Sequence[Path], sound: Sound, *, is_multiplex: bool) -> Streams:
    """Of a video, or of graphics and their sound."""
    found = probe("-show_streams", "-show_format", *as_input(paths[-1]))
    sounds = [it for it in found["streams"] if it.get("codec_type") == "audio" and it.get("channels")]
    pictures = [it for it in found["streams"] if it.get("width") and not it["disposition"].get("attached_pic")]
    graphics = paths[0] if len(paths) > 1 else None
    if not sounds or not (pictures or graphics):
        raise Failure(Cause.NO_STREAM, f"This song's file has no {'picture' if sounds else 'sound'}.")
    if sound is Sound.AUTOMATIC and is_multiplex and len(sounds) == 1:
        sound = Sound.LEFT  # Discs put the singer on the right.
    chosen, channel = choose_track(sounds, sound), _CHANNELS.get(sound)
    return Streams(
        media=paths[-1],
        graphics=graphics,
        container=found["format"],
        picture={} if graphics else pictures[0],
        sound=chosen,
        channel_filters=(f"pan=stereo|c0={channel}|c1={channel}",) if channel and chosen["channels"] > 1 else (),
        choices=_choices(sounds),
    )


def _choices(sounds: Sequence[Stream]) -> dict[str, str]:
    tracks = [it for it in Sound if it.track_number] if len(sounds) > 1 else []
    choices = {track.value: _label(sound) for track, sound in zip(tracks, sounds, strict=False)}
    if choose_track(sounds, Sound.AUTOMATIC)["channels"] > 1:
        choices |= dict.fromkeys((Sound.BOTH.value, Sound.LEFT.value, Sound.RIGHT.value), "")
    return {Sound.AUTOMATIC.value: ""} | choices


def require_whole(path: Path) -> None:
    """Where a file states its own size. ffmpeg plays what there is of one that was only partly copied."""
    with path.open("rb") as file:
        head, start = file.read(10), 0
        if head.startswith(b"ID3"):
            start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
        file.seek(start)
        head, size = file.read(4096), path.stat().st_size - start
    for sign, layout in _STATED_SIZES.items():
        # A program that wrote to a pipe has left 0 or the largest number.
        if (found := sign.match(head)) and size / 0.9 < (stated := struct.unpack(layout, found[1])[0]) < 2**31 - 64:
            raise Failure(Cause.DAMAGED, detail=f"it has {size:,} of its {stated:,.0f} bytes")


def choose_track(sounds: Sequence[Stream], sound: Sound) -> Stream:
    if (number := sound.track_number) is None:
        return max(sounds, key=_promise)
    if number > len(sounds):
        raise Failure(Cause.NO_STREAM, f"This song's file has no sound track {number}.")
    return sounds[number - 1]


def _label(sound: Stream) -> str:
    tags = {name.lower(): text for name, text in sound.get("tags", {}).items()}
    labels = (tags.get(name, "") for name in ("title", "name", "handler_name"))
    return " ".join(it for it in labels if it and not re.search("Handler|Core Media|ISO Media", it))


def _promise(sound: Stream) -> tuple[bool, bool, bool]:
    label, flags = _label(sound), sound.get("disposition", {})
    return bool(flags.get("karaoke") or _NO_SINGER.search(label)), not _SINGER.search(label), bool(flags.get("default"))


def stated_seconds(stream: Stream) -> float:
    """0 if it states none. Matroska has it in a tag."""
    tag = next((text for name, text in stream.get("tags", {}).items() if name.upper().startswith("DURATION")), "")
    if "duration" not in stream and (clock := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", tag)):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    return float(stream.get("duration", 0))
