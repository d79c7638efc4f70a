"""Which of a post's requests are taken."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto

from poller.forum.requests.reading import SongRequest
from roadie.model.links import Link


class Decline(StrEnum):
    PLAYLIST = auto()  # One link that could be thousands of songs.
    OVER_POST_CAP = auto()
    OVER_DAY_CAP = auto()


@dataclass(frozen=True)
class Caps:
    per_post: int
    per_day: int

    def divide(
        self, requests: Iterable[SongRequest], taken_that_day: int
    ) -> tuple[list[SongRequest], dict[Decline, list[SongRequest]]]:
        """Those taken, first come first served, and the others by reason."""
        taken: list[SongRequest] = []
        declined: dict[Decline, list[SongRequest]] = {}
        for request in requests:
            if reason := self._objection(request, len(taken), taken_that_day):
                declined.setdefault(reason, []).append(request)
            else:
                taken.append(request)
        return taken, declined

    def explain(self, reason: Decline) -> str:
        return {
            Decline.PLAYLIST: "Playlists aren't taken. Link each song.",
            Decline.OVER_POST_CAP: f"Over the limit of {self.per_post} for one post.",
            Decline.OVER_DAY_CAP: f"Over the limit of {self.per_day} a day for one person.",
        }[reason]

    def _objection(self, request: SongRequest, from_post: int, earlier: int) -> Decline | None:
        if isinstance(request, Link) and request.kind == "playlist":
            return Decline.PLAYLIST
        if earlier + from_post >= self.per_day:
            return Decline.OVER_DAY_CAP
        return Decline.OVER_POST_CAP if from_post >= self.per_post else None
