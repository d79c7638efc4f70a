"""The owner's commands and their options. Each loads its code only when it runs, so that all start quickly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from roadie.base import logs

if TYPE_CHECKING:
    from roadie.services import Services

library = typer.Typer(help="List, remove, check and sync songs, and manage your lists.", no_args_is_help=True)
collection = typer.Typer(help="Read and list your own karaoke files.", no_args_is_help=True)

# One YouTube id in 64 begins with a dash.
_IDS_ARE_NOT_OPTIONS = {"ignore_unknown_options": True}

Role = Literal["poller", "serve", "fetch", "search", "preview", "forum"]


@contextmanager
def _services(*, needs_storage: bool = True) -> Iterator["Services"]:
    from roadie.cli.terminal import troubles_in_one_line
    from roadie.services import Services

    with troubles_in_one_line():
        services = Services()
        if needs_storage:
            services.storage.require_mounted()
        yield services


def add(
    context: typer.Context,
    songs: Annotated[list[str] | None, Argument(metavar="SONG", hidden=True)] = None,
    files: Annotated[
        list[Path] | None, Option("--file", metavar="PATH", readable=False, help="A list as text, CSV or M3U.")
    ] = None,
    title_column: Annotated[str, Option(metavar="COLUMN", help="A table's titles, by heading or number.")] = "",
    artist_column: Annotated[str, Option(metavar="COLUMN", help="Its artists, if it has them.")] = "",
    headings: Annotated[bool | None, Option(help="Whether its first row is headings.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what each line would take, and stop.")] = False,
    no_wait: Annotated[bool, Option("--no-wait", help="Hand the list over, and don't watch it.")] = False,
) -> None:
    """Put songs in the library before anyone asks for them.

    Each SONG is a link to a video or a playlist, or words in quotes, such as "Artist - Title". Given no song and no
    file, it reads a list from standard input.
    """
    from roadie.cli.add import add_songs
    from roadie.preloads.columns import Choice

    # `main` may have left the folder in which these were typed.
    files = [Path(context.obj or "", file) for file in files or []]
    choice = Choice(title_column, artist_column, headings)
    with _services() as services:
        raise typer.Exit(add_songs(services, songs or [], files, choice, dry_run=dry_run, wait=not no_wait))


def doctor(
    youtube: Annotated[bool, Option("--youtube", help="Also have each worker try YouTube.")] = False,
    notify: Annotated[bool, Option("--notify", help="Also send a test to ROADIE_NOTIFY_URLS.")] = False,
) -> None:
    """Check the whole installation, and name the fix for whatever is wrong. It is safe during a party."""
    from roadie.cli.doctor.examination import Report, examine

    # The report says everything that the log would.
    logs.configure("doctor", as_json=False, level="critical")
    examine(report := Report(), youtube=youtube, notify=notify)
    raise typer.Exit(1 if report.failures else 0)


def status(
    watch: Annotated[bool, Option("--watch", help="Refresh every second, until Ctrl-C.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON: one line for each refresh.")] = False,
) -> None:
    """Show whether guests can search, queue and play, then the workers, queues, jobs and recent failures."""
    from roadie.cli import status

    with _services(needs_storage=False) as services:
        (status.watch if watch else status.show)(services, as_json=as_json)


def history(csv: Annotated[bool, Option("--csv", help="Print every event, for a spreadsheet.")] = False) -> None:
    """Show what the last party sang, and what happened each evening. Roadie need not be running."""
    from roadie.cli.status import show_history

    with _services() as services:
        show_history(services.history.read(), as_spreadsheet=csv)


def health(role: Annotated[Role, Argument(help="A role that runs on this machine.")]) -> None:
    """Exit with 0 if a role on this machine is healthy, or else with 1. This is for containers' health checks."""
    from roadie.monitoring.health import health_of

    found = health_of(role)
    typer.echo(f"{role} is {'unhealthy' if found.is_trouble else 'healthy'}: {found}")
    raise typer.Exit(found.is_trouble)


@collection.command()
def scan(forget: Annotated[bool, Option("--forget", help="Forget the songs on missing disks.")] = False) -> None:
    """Have a worker read the folders now, and wait for the result."""
    from roadie.cli.collection import scan_folders

    with _services(needs_storage=False) as services:
        scan_folders(services, forget=forget)


@collection.command("list")
def list_files(
    query: Annotated[list[str] | None, Argument(metavar="WORD", hidden=True)] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object on each line.")] = False,
) -> None:
    """List the songs that the last scan found, or those that match."""
    from roadie.cli.collection import list_files

    with _services(needs_storage=False) as services:
        list_files(services.collection, " ".join(query or []), as_json=as_json)


@library.command("list", context_settings=_IDS_ARE_NOT_OPTIONS)
def list_songs(query: Annotated[list[str] | None, Argument(metavar="WORD", hidden=True)] = None) -> None:
    """List the songs, or those that match. Roadie need not be running."""
    from roadie.cli.library import list_songs

    with _services() as services:
        list_songs(services, " ".join(query or []))


@library.command(context_settings=_IDS_ARE_NOT_OPTIONS)
def remove(
    songs: Annotated[list[str], Argument(metavar="ID", hidden=True)],
    yes: Annotated[bool, Option("--yes", help="Don't ask. The sync token must be Roadie's own.")] = False,
) -> None:
    """Take songs out of lets.dj's catalogue, then delete their files. If that isn't safe yet, the poller does it."""
    from roadie.cli.library import remove_songs

    with _services() as services:
        remove_songs(services, songs, confirmed=yes)


@library.command(context_settings=_IDS_ARE_NOT_OPTIONS)
def keep(songs: Annotated[list[str], Argument(metavar="ID", hidden=True)]) -> None:
    """Keep songs that are waiting to be removed."""
    from roadie.cli.library import keep_songs

    with _services() as services:
        keep_songs(services, songs)


@library.command()
def verify() -> None:
    """Check every song's files, and say how to repair any damage. It changes nothing."""
    from roadie.cli.library import verify_songs

    with _services() as services:
        verify_songs(services)


@library.command()
def sync() -> None:
    """Send every song to lets.dj again. It removes nothing."""
    from roadie.cli.library import sync_songs

    with _services() as services:
        sync_songs(services)


@library.command()
def preloads(
    batch: Annotated[str | None, Argument(metavar="LIST", hidden=True)] = None,
    everything: Annotated[bool, Option("--all", help="Finished lists too.")] = False,
) -> None:
    """Show the unfinished lists of preloads, or one list in full."""
    from roadie.cli.lists import list_batches, show_batch

    with _services() as services:
        if batch:
            show_batch(services, batch)
        else:
            list_batches(services, finished=everything)


@library.command()
def cancel(
    batches: Annotated[list[str] | None, Argument(metavar="LIST", hidden=True)] = None,
    everything: Annotated[bool, Option("--all", help="Every unfinished list, the forum's too.")] = False,
) -> None:
    """Drop what is left of lists of preloads."""
    from roadie.cli.lists import cancel_batches

    if bool(batches) == everything:
        raise typer.BadParameter("give either lists, as `roadie library preloads` shows them, or --all")
    with _services() as services:
        cancel_batches(services, batches or services.preloads.open_ids())
