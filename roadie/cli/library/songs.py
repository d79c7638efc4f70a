"""Lists, removes and syncs the library's songs."""

import sys
from contextlib import suppress

import typer
from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.base.text import clock, counted
from roadie.cli.terminal import fail, say, warn
from roadie.letsdj.client import Unavailable
from roadie.letsdj.sync import Busy, obstacle_of
from roadie.library.search import IndexSearch, id_in, matching
from roadie.library.songs import Library, UnreadableTrack
from roadie.monitoring.troubles import TROUBLES, explain
from roadie.services import Services

_WAIT = 5  # In units of ROADIE_RETRY_SECONDS.
_REPLACEMENT_WARNING = (
    "This replaces the provider's whole catalogue at lets.dj with what is left, so the sync token must be "
    "Roadie's own: songs that anything else has sent with it would go too."
)


def list_songs(services: Services, query: str) -> None:
    tracks, unreadable, leaving = [], 0, set(services.removals.pending())
    for external_id in _candidates(services, query):
        try:
            if track := services.library.read(external_id):
                tracks.append(track)
        except UnreadableTrack:
            unreadable += 1
    found = matching(tracks, query)
    for track in found:
        length, note = clock(track.duration_seconds or 0), "  (being removed)" * (track.external_id in leaving)
        say(f"{track.external_id}  {length:>5}  {track.size_bytes / MEGABYTE:6.1f} MB  {track.name}{note}")
    warn(f"{counted(len(found), 'song')}, {sum(track.size_bytes for track in found) / MEGABYTE:,.0f} MB.")
    if unreadable:
        warn(f"{counted(unreadable, 'song')} can't be read. `roadie library verify` says more.")


def _candidates(services: Services, query: str) -> list[str]:
    """While Roadie runs, its index spares reading every file."""
    with suppress(RedisError):
        if query and services.index.is_complete():
            return IndexSearch(services.index).find(query)
    return services.library.ids()


def remove_songs(services: Services, songs: list[str], *, confirmed: bool) -> None:
    external_ids = [id_in(song) or fail(f"{song} is not a song's id or link. Nothing was removed.") for song in songs]
    names = {external_id: _name_in(services.library, external_id) for external_id in external_ids}
    services.require("letsdj")  # A wrong setting should show before the question.
    for external_id, name in names.items():
        say(f"{external_id}  {name}")
    if not confirmed:
        say(_REPLACEMENT_WARNING)
        _confirm(f"Remove {counted(len(names), 'song')} for good?")
    reason = _remove_or_leave_to_the_poller(services, list(names))
    waiting = set(filter(services.removals.has, names))
    kept = {it for it in names.keys() - waiting if services.library.find(it)}
    if removed := len(names) - len(waiting) - len(kept):
        say(f"Removed {counted(removed, 'song')}.")
    if kept:
        say(f"Kept {', '.join(sorted(kept))}, which someone asked for meanwhile.")
    if waiting:
        say(f"{counted(len(waiting), 'song')} will go at the first safe moment. {reason}".strip())
        say("Until then, `roadie library keep ID...` undoes this.")


def _remove_or_leave_to_the_poller(services: Services, external_ids: list[str]) -> str:
    """Returns what they wait for, if anything."""
    try:
        services.removals.ask(external_ids)
    except OSError:  # Removing songs is how the owner frees a disk that is too full even for this.
        services.catalogue.remove(external_ids)
        with suppress(OSError):
            services.removals.note_done(external_ids)
        return ""
    try:
        services.catalogue.remove_pending(wait_seconds=_WAIT * services.timings.retry_seconds)
    except (Busy, Unavailable, RedisError) as error:
        return obstacle.text if (obstacle := obstacle_of(error)) else str(explain(error))
    except TROUBLES:
        # Waiting won't help, and a command that fails should change nothing.
        services.removals.withdraw(external_ids)
        raise
    return ""


def keep_songs(services: Services, songs: list[str]) -> None:
    pending = services.removals.pending()
    if unknown := [song for song in songs if id_in(song) not in pending]:
        fail(f"{unknown[0]} is not waiting to be removed. Nothing was changed.")
    services.removals.withdraw(external_ids := set(filter(None, map(id_in, songs))))
    say(f"Kept {counted(len(external_ids), 'song')}.")


def sync_songs(services: Services) -> None:
    listed = len(services.library.ids())
    sent = services.catalogue.sync_everything()
    say(f"Sent {counted(sent, 'song')} to lets.dj.")
    if sent < listed:
        fail(f"{counted(listed - sent, 'song')} can't be read. `roadie library verify` says more.")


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
