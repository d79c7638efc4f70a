"""Lists, removes, verifies and syncs the library's songs."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import typer
from redis import RedisError
from rich.console import Console
from rich.progress import track as with_progress

from roadie.base.files import MEGABYTE
from roadie.base.text import clock, counted
from roadie.base.waiting import on_the_clock
from roadie.cli.terminal import fail, say, say_all, warn
from roadie.letsdj.client import Unavailable
from roadie.letsdj.sync import Busy, obstacle_of
from roadie.library.index import IndexSearch, id_in, matching
from roadie.library.songs import Damage, Library, UnreadableTrack, find_damage
from roadie.model.tracks import Track
from roadie.monitoring.playback import PROBE_ID
from roadie.monitoring.troubles import TROUBLES, explain
from roadie.services import Services

_WAIT_SECONDS = 5
_REPLACEMENT_WARNING = (
    "This replaces the provider's whole catalogue at lets.dj with what is left, so the sync token must be "
    "Roadie's own. Any songs that another program has sent with the same token would be removed too."
)

# A party may be playing from the same disk.
_PROBES_AT_ONCE = 2


def list_songs(services: Services, query: str) -> None:
    tracks, unreadable, leaving = [], 0, set(services.removals.pending())
    for external_id in _candidates(services, query):
        try:
            if track := services.library.read(external_id):
                tracks.append(track)
        except UnreadableTrack:
            unreadable += 1
    found = matching(tracks, query)
    say_all(_as_line(track) + "  (being removed)" * (track.external_id in leaving) for track in found)
    warn(f"{counted(len(found), 'song')}, {sum(track.size_bytes for track in found) / MEGABYTE:,.0f} MB.")
    if unreadable:
        warn(f"{counted(unreadable, 'song')} can't be read. `roadie library verify` says more.")


def _as_line(track: Track) -> str:
    length = clock(track.duration_seconds) if track.duration_seconds else ""
    return f"{track.external_id}  {length:>5}  {track.size_bytes / MEGABYTE:6.1f} MB  {track.name}"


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
    _remove_and_report(services, set(names))


def remove_all_songs(services: Services, *, confirmed: bool) -> None:
    services.require("letsdj")
    services.storage.require_mounted()
    external_ids = {*services.library.ids(), *services.library.described_ids()}
    with suppress(RedisError):
        external_ids |= services.index.ids()  # Or one that has lost its files would be fetched again.
    if not confirmed:
        say(_REPLACEMENT_WARNING)
        _confirm(f"Remove the whole library, {counted(len(external_ids), 'song')}, for good?")
    if external_ids:
        _remove_and_report(services, external_ids)
    else:
        # lets.dj may still list songs of a library that was lost. Only a removal replaces its copy.
        services.catalogue.remove([PROBE_ID])
        say("The library was empty, and now lets.dj lists no songs either.")


def _remove_and_report(services: Services, external_ids: set[str]) -> None:
    reason = _remove_or_leave_to_the_poller(services, sorted(external_ids))
    waiting = set(filter(services.removals.has, external_ids))
    kept = {it for it in external_ids - waiting if services.library.find(it)}
    if removed := len(external_ids) - len(waiting) - len(kept):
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
        services.catalogue.remove_pending(wait_seconds=on_the_clock(_WAIT_SECONDS))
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


def verify_songs(services: Services) -> None:
    if not shutil.which("ffprobe"):
        fail("ffprobe is not installed here. Install ffmpeg, or run this on a worker's machine.")
    storage, indexed = services.storage, _indexed_ids(services)
    external_ids = sorted({*services.library.ids(), *services.library.described_ids()})
    console = Console(stderr=True)
    with ThreadPoolExecutor(_PROBES_AT_ONCE) as pool:
        checks = pool.map(partial(find_damage, services.library), external_ids)
        shown = with_progress(
            checks, "Verifying", len(external_ids), console=console, transient=True, disable=not console.is_terminal
        )
        damages = [damage for damage in shown if damage]
    storage.require_mounted()  # Or every song would look lost.
    lost = sorted(indexed.difference(external_ids))
    damages += [Damage(external_id, "it is still listed, but has no files") for external_id in lost]
    for damage in damages:
        say(f"{damage.external_id}: {damage.problem}")
        say(f"  Repair: {damage.repair}")
    with suppress(RedisError):
        for external_id in services.recipes.outdated(list(services.index.get(external_ids).values())):
            say(f"{external_id}: its file or its chosen sound has changed. It plays as it is until it is made again.")
    say(f"Checked {counted(len(external_ids) + len(lost), 'song')}: {len(damages) or 'none'} damaged.")
    if damages:
        say("To drop damaged songs instead, name them all in one `roadie library remove`.")
        raise typer.Exit(1)


def _indexed_ids(services: Services) -> set[str]:
    try:
        return services.index.ids()
    except RedisError:
        warn("Redis is not answering, so songs that have lost both their files can't be found.")
        return set()
