"""What a file holds, and which of its sounds has no singer."""

import re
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
    )


def choose_track(sounds: Sequence[Stream], sound: Sound) -> Stream:
    if (number := sound.track_number) is None:
        return max(sounds, key=_promise)
    if number > len(sounds):
        raise Failure(Cause.NO_STREAM, f"This song's file has no sound track {number}.")
    return sounds[number - 1]


def _promise(sound: Stream) -> tuple[bool, bool, bool]:
    tags, flags = {name.lower(): text for name, text in sound.get("tags", {}).items()}, sound.get("disposition", {})
    label = " ".join(tags.get(name, "") for name in ("title", "name", "handler_name"))
    return bool(flags.get("karaoke") or _NO_SINGER.search(label)), not _SINGER.search(label), bool(flags.get("default"))


def stated_seconds(stream: Stream) -> float:
    """0 if it states none. Matroska has it in a tag."""
    tag = next((text for name, text in stream.get("tags", {}).items() if name.upper().startswith("DURATION")), "")
    if "duration" not in stream and (clock := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", tag)):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    return float(stream.get("duration", 0))
