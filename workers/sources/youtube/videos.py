"""A YouTube video, as one plain record from extraction to publishing."""

from dataclasses import dataclass

from roadie.model.failures import Cause, Failure
from workers.sources.youtube.streams import Stream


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
