"""Lists, removes and syncs the library's songs."""

import sys
from contextlib import suppress

import typer

from roadie.base.files import MEGABYTE
from roadie.base.text import clock, counted
from roadie.cli.terminal import fail, say, warn
from roadie.library.search import TrackSearch
from roadie.library.songs import Library, UnreadableTrack
from roadie.model.links import youtube_link
from roadie.model.tracks import is_external_id
from roadie.services import Services

_REPLACEMENT_WARNING = (
    "This replaces the provider's whole catalogue at lets.dj with what is left, so the sync token must be "
    "Roadie's own: songs that anything else has sent with it would go too."
)


def list_songs(library: Library, query: str) -> None:
    tracks, unreadable = [], 0
    for external_id in library.ids():
        try:
            if track := library.read(external_id):
                tracks.append(track)
        except UnreadableTrack:
            unreadable += 1
    found = TrackSearch(tracks).matching(_id_in(query) or query)
    for track in found:
        length = clock(track.duration_seconds or 0)
        say(f"{track.external_id}  {length:>5}  {track.size_bytes / MEGABYTE:6.1f} MB  {track.name}")
    warn(f"{counted(len(found), 'song')}, {sum(track.size_bytes for track in found) / MEGABYTE:,.0f} MB.")
    if unreadable:
        warn(f"{counted(unreadable, 'song')} can't be read. `roadie library verify` says more.")


def remove_songs(services: Services, songs: list[str], *, confirmed: bool) -> None:
    external_ids = [_id_in(song) or fail(f"{song} is not a song's id or link. Nothing was removed.") for song in songs]
    names = {external_id: _name_in(services.library, external_id) for external_id in external_ids}
    catalogue = services.catalogue  # A wrong setting should show before the question.
    for external_id, name in names.items():
        say(f"{external_id}  {name}")
    if not confirmed:
        say(_REPLACEMENT_WARNING)
        _confirm(f"Remove {counted(len(names), 'song')} for good?")
    catalogue.remove(list(names))
    say(f"Removed {counted(len(names), 'song')}.")


def sync_songs(services: Services) -> None:
    listed = len(services.library.ids())
    sent = services.catalogue.sync_everything()
    say(f"Sent {counted(sent, 'song')} to lets.dj.")
    if sent < listed:
        fail(f"{counted(listed - sent, 'song')} can't be read. `roadie library verify` says more.")


def _id_in(text: str) -> str | None:
    if (link := youtube_link(text)) and link.kind == "video":
        return link.id
    return text.strip() if is_external_id(text.strip()) else None


def _name_in(library: Library, external_id: str) -> str:
    with suppress(UnreadableTrack):
        if track := library.read(external_id):
            return track.name
        if not library.media_path(external_id).with_suffix(".json").exists():
            return "(has no files here, but lets.dj may still list it)"
    return "(damaged)"


def _confirm(question: str) -> None:
    with suppress(typer.Abort):
        if typer.confirm(question):
            return
    fail("Nothing was removed." if sys.stdin.isatty() else "Nothing was removed. In a script, add --yes.")
