"""A video as one plain record, and which of its streams to download."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from roadie.model.failures import Cause, Failure
from roadie.model.soundness import Lengths

_DIRECT = ("http", "https")
_IN_FRAGMENTS = ("m3u8", "m3u8_native", "http_dash_segments")


@dataclass
class Stream:
    format: dict[str, Any]
    """yt-dlp's own record, which its downloader takes back."""

    def __post_init__(self) -> None:
        picture, sound = self.format.get("vcodec") or "", self.format.get("acodec") or ""
        self.has_picture = picture != "none"
        self.has_sound = sound != "none"
        self.is_h264 = picture.startswith(("avc", "h264"))
        self.is_av1 = picture.startswith("av01")
        self.is_aac = sound.startswith(("mp4a", "aac"))
        self.is_intact = self._number("preference") > -10  # yt-dlp marks damaged streams so.
        # One file that can be read in ranges. HLS also calls itself mp4, so only the protocol tells.
        self.is_direct = self.format.get("protocol") in _DIRECT
        # Any other protocol, such as YouTube's SABR, is a last resort, and only yt-dlp can download it.
        self.is_familiar = self.format.get("protocol") in _DIRECT + _IN_FRAGMENTS
        # The shorter side, so that an upright video counts as its resolution says.
        self.height: int = min(filter(None, (self.format.get("height"), self.format.get("width"))), default=0)
        self.size_bytes: int | None = self.format.get("filesize") or None
        self.available_at = self._number("available_at")

    @classmethod
    def of_format(cls, format: dict[str, Any]) -> Self | None:
        """None for storyboards and whatever else can't be played."""
        if format.get("vcodec") == format.get("acodec") == "none" or format.get("has_drm"):
            return None
        # The record is shared through Redis; the downloading runner has its own cookies.
        kept = {name: value for name, value in format.items() if name != "cookies" and not name.startswith("_")}
        # Plain data only: one of yt-dlp's own types would load yt-dlp in the slot that receives it.
        return cls(json.loads(json.dumps(kept, default=str)))

    def estimated_bytes(self, seconds: float) -> int:
        return self.size_bytes or round(self._number("tbr") * 125 * seconds)

    @property
    def seconds(self) -> float | None:
        """Its own length, which yt-dlp keeps only as a size. One that it takes for damaged has no say."""
        if self.is_intact and (bytes_per_second := self._number("tbr") * 125):
            return self._number("filesize_approx") / bytes_per_second or None
        return None

    def _number(self, field: str, default: float = 0) -> float:
        value = self.format.get(field)
        return default if value is None else float(value)

    def _is_marked(self, mark: str) -> bool:
        return mark in self.format["format_id"].split("-")

    @property
    def fidelity(self) -> tuple[float, ...]:
        """The original language comes before any dub."""
        return self.is_intact, self._number("language_preference", -1)

    def sound_merit(self) -> tuple[float, ...]:
        return (
            self.is_familiar,
            not self.has_picture,
            self.is_direct,
            not self._is_marked("drc"),
            self.is_aac,
            self._number("audio_channels") <= 2,
            self._number("tbr"),
            self._number("source_preference"),
        )

    def picture_merit(self, max_height: int) -> tuple[float, ...]:
        fits = self.height <= max_height
        return (
            self.is_intact,
            self.is_familiar,
            fits,
            self.is_h264,
            not self._is_marked("sr"),  # Upscaled by YouTube: more bytes, and no more detail.
            self.height if fits else -self.height,
            self.is_direct,
            not self.has_sound,
            self._number("fps") <= 30,
            not self.is_av1,  # The slowest to transcode.
            self._number("tbr"),
        )


@dataclass(frozen=True)
class Choice:
    picture: Stream
    sound: Stream

    @property
    def streams(self) -> list[Stream]:
        """One stream if it carries both."""
        return [self.picture] if self.picture == self.sound else [self.picture, self.sound]

    @property
    def is_familiar(self) -> bool:
        return self.picture.is_familiar and self.sound.is_familiar

    @property
    def available_at(self) -> float:
        return max(stream.available_at for stream in self.streams)

    def estimated_bytes(self, seconds: float) -> int:
        return sum(stream.estimated_bytes(seconds) for stream in self.streams)

    def lengths(self, seconds: float) -> Lengths:
        """A file with both streams that is cut short loses both ends, so the longer one tells."""
        if self.picture == self.sound:
            return Lengths(seconds)
        picture, sound = (min(it.seconds or seconds, seconds) for it in (self.picture, self.sound))
        return Lengths(seconds, picture, sound)


def has_picture_and_sound(streams: Sequence[Stream]) -> bool:
    """Without the last resorts."""
    streams = [stream for stream in streams if stream.is_familiar]
    return any(stream.has_picture for stream in streams) and any(stream.has_sound for stream in streams)


def has_separate_streams(streams: Sequence[Stream]) -> bool:
    return has_picture_and_sound([stream for stream in streams if stream.has_picture != stream.has_sound])


def choose(streams: Sequence[Stream], max_height: int) -> Choice:
    pictures = [stream for stream in streams if stream.has_picture]
    sounds = [stream for stream in streams if stream.has_sound]
    if not pictures or not sounds:
        raise Failure(Cause.NO_STREAM, f"YouTube offers this video with no {'sound' if pictures else 'picture'}.")
    fidelity = max(stream.fidelity for stream in sounds)
    sounds = [stream for stream in sounds if stream.fidelity == fidelity]
    sound = max(sounds, key=Stream.sound_merit)

    def best(candidates: list[Stream]) -> Stream:
        return max(candidates, key=lambda stream: stream.picture_merit(max_height))

    picture = best([stream for stream in pictures if stream in sounds or not stream.has_sound] or pictures)
    # If the sound has to come with a picture anyway, only a taller one is worth a second download.
    if sound.has_picture and (both := best(sounds)).height >= picture.height:
        picture = both
    return Choice(picture, picture if picture in sounds else sound)


@dataclass(frozen=True)
class Video:
    id: str
    title: str
    channel: str | None
    seconds: float | None
    live_status: str | None
    thumbnail_url: str | None
    streams: tuple[Stream, ...] = ()
    """Empty in search results and playlists."""
    setback: Cause | None = None
    """A passing trouble that left only poor streams. Another extraction may find better ones."""

    @property
    def is_unfinished(self) -> bool:
        # Just after a broadcast, only its last hours can be had, in pieces.
        return self.live_status in ("is_live", "is_upcoming", "post_live")

    def is_song(self, max_seconds: int) -> bool:
        return not self.is_unfinished and self.seconds is not None and 0 < self.seconds <= max_seconds

    def require_song(self, max_seconds: int) -> float:
        """Its length. Raises Failure if nobody could sing to it."""
        if self.is_unfinished:
            raise Failure(Cause.NOT_STARTED if self.live_status == "is_upcoming" else Cause.LIVE)
        if not self.seconds:
            raise Failure(Cause.NO_STREAM, "YouTube doesn't say how long this video is, so it may be a live stream.")
        if self.seconds > max_seconds:
            length, limit = _spoken(self.seconds), _spoken(max_seconds)
            raise Failure(Cause.TOO_LONG, f"This video is too long: it lasts {length}, and the limit is {limit}.")
        return self.seconds


def _spoken(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return " ".join(f"{count} {unit}" for count, unit in ((minutes, "min"), (rest, "s")) if count)
