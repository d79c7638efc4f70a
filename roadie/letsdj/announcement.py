"""The body of the sync call. Its definition isn't published, so every assumption about it stands here."""

from collections.abc import Iterable
from typing import cast

from roadie.base.records import Record
from roadie.model.purposes import Kind
from roadie.model.tracks import Track
from roadie.settings.groups import AnnouncementSettings

Announcement = dict[str, object]

ANNOUNCED = Record("roadie:catalogue:announcement", Announcement)
"""Only the poller writes it, so that every machine's syncs say the same. There is none without an address."""

TRACKS_PER_SYNC = 200


def announcement(settings: AnnouncementSettings, tunnel_address: str | None = None) -> Announcement:
    """What every sync repeats, because a limit that one leaves out goes back to its default."""
    base_url = settings.base_url or tunnel_address
    return {
        "baseUrl": base_url,
        "mediaToken": settings.media_token.get_secret_value(),
        **({"consoleUrl": f"{base_url}/console"} if settings.console_password else {}),
        "capabilities": {"canSearchRemotely": True, "canPreview": True},
        "limits": {
            "pendingFetchesPerRoom": settings.pending_fetches_per_room,
            "pendingFetchesPerPerson": settings.pending_fetches_per_person,
            "pendingPreviewsPerRoom": settings.pending_previews_per_room,
            "guestRequests": settings.guest_requests,
            "fetchTimeoutSeconds": settings.fetch_timeout_seconds,
            "previewTimeoutSeconds": settings.preview_timeout_seconds,
        },
    }


def addition(announced: Announcement, tracks: Iterable[Track]) -> dict[str, object]:
    return {**announced, "final": False, "tracks": [track.for_letsdj() for track in tracks]}


def replacement(announced: Announcement, tracks: Iterable[Track]) -> dict[str, object]:
    """lets.dj drops every track that this leaves out."""
    return {**addition(announced, tracks), "final": True}


def address_and_token(announced: Announcement) -> tuple[str, str]:
    return str(announced["baseUrl"]), str(announced["mediaToken"])


def time_limit(announced: Announcement, kind: Kind) -> int:
    """In seconds, for a fetch or a preview."""
    return cast(dict[str, int], announced["limits"])[f"{kind}TimeoutSeconds"]
