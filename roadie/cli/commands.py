"""The owner's commands and their options. Each loads its code only when it runs, so that all start quickly."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from roadie.base import logs
from roadie.cli.terminal import fail, say, warn
from roadie.host.role import running_as
from roadie.settings.groups import MachineSettings, SettingsError, Timings, WorkerSettings, load

if TYPE_CHECKING:
    from roadie.services import Services

library = typer.Typer(help="Look after the library's songs and your lists.", no_args_is_help=True)
collection = typer.Typer(help="Scan and list your own karaoke files.", no_args_is_help=True)

# One YouTube id in 64 begins with a dash.
_IDS_ARE_NOT_OPTIONS = {"ignore_unknown_options": True}
_HOUR = 3600
_LONGEST_INTERVAL_HOURS = 365 * 24

Role = Literal["poller", "serve", "fetch", "search", "preview", "voice", "forum", "tunnel"]


@contextmanager
def _services(*, needs_storage: bool = True) -> Iterator["Services"]:
    from roadie.monitoring.troubles import TROUBLES, explain
    from roadie.services import Services

    # The shared parts log what they also raise, which would say everything twice.
    logs.configure("owner", as_json=False, level="critical")
    try:
        services = Services()
        if needs_storage:
            services.storage.require_mounted()
        yield services
    except BrokenPipeError:
        raise  # As after `| head`. Typer ends quietly.
    except TROUBLES as trouble:
        fail(str(explain(trouble)))


def add(
    context: typer.Context,
    songs: Annotated[list[str] | None, Argument(metavar="SONG", hidden=True)] = None,
    files: Annotated[
        list[Path] | None, Option("--file", metavar="PATH", readable=False, help="Read a text, CSV or M3U list.")
    ] = None,
    folder: Annotated[str | None, Option(metavar="PATH", help="Preload a folder of your own karaoke files.")] = None,
    title_column: Annotated[str, Option(metavar="COLUMN", help="The column of titles, by heading or number.")] = "",
    artist_column: Annotated[str, Option(metavar="COLUMN", help="The column of artists, if there is one.")] = "",
    headings: Annotated[bool | None, Option(help="Whether a table's first row holds headings.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show which song each line would get.")] = False,
    no_wait: Annotated[bool, Option("--no-wait", help="Return at once, while the songs download.")] = False,
) -> None:
    """Put songs in the library before anyone asks for them.

    Each SONG is a link to a video or a playlist, or words in quotes, such as "Artist - Title". If you give no song,
    file or folder, a list is read from standard input.
    """
    from roadie.cli.add import add_folder, add_songs
    from roadie.preloads.columns import Choice

    if folder is not None and (songs or files):
        raise typer.BadParameter("can't be combined with songs or --file", param_hint="--folder")
    # `main` may have left the folder in which these were typed.
    files = [Path(context.obj or "", file) for file in files or []]
    choice = Choice(title_column, artist_column, headings)
    with _services() as services:
        if folder is not None:
            raise typer.Exit(add_folder(services, folder, Path(context.obj or ""), dry_run=dry_run, wait=not no_wait))
        raise typer.Exit(add_songs(services, songs or [], files, choice, dry_run=dry_run, wait=not no_wait))


def doctor(
    youtube: Annotated[bool, Option("--youtube", help="Also check that the workers can use YouTube.")] = False,
    notify: Annotated[bool, Option("--notify", help="Also send a test to ROADIE_NOTIFY_URLS.")] = False,
) -> None:
    """Check the whole installation. It says how to fix whatever is wrong, and is safe to run during a party."""
    from roadie.cli.doctor.examination import examine

    # The report says everything that the log would.
    logs.configure("doctor", as_json=False, level="critical")
    raise typer.Exit(examine(youtube=youtube, notify=notify))


def status(
    watch: Annotated[bool, Option("--watch", help="Refresh every second, until Ctrl-C.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with one line for each refresh.")] = False,
) -> None:
    """Show whether guests can search, queue and play. Below that come the workers, jobs and recent failures."""
    from roadie.cli import status

    with _services(needs_storage=False) as services:
        (status.watch if watch else status.show)(services, as_json=as_json)


def history(csv: Annotated[bool, Option("--csv", help="Print every event, for a spreadsheet.")] = False) -> None:
    """Show what was sung, fetched and missed on each evening. Roadie need not be running."""
    from roadie.cli.status import show_history

    with _services() as services:
        show_history(services.history.read(), as_spreadsheet=csv)


def upgrade(
    every: Annotated[
        float | None, Option(metavar="HOURS", help="Keep running, and check for a new release this often.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Go back to the release before, and skip this one.")] = False,
) -> None:
    """Install the newest yt-dlp. This machine's workers switch to it between jobs, without a restart."""
    if every is not None and not 0 < every <= _LONGEST_INTERVAL_HOURS:
        raise typer.BadParameter(f"must be above 0, and at most {_LONGEST_INTERVAL_HOURS}", param_hint="--every")
    if undo and every:
        raise typer.BadParameter("can't be combined with --every", param_hint="--undo")
    with running_as("upgrade"):
        for group in (WorkerSettings, Timings):
            load(group)
        state_dir = load(MachineSettings).state_dir
    # Like Ctrl-C, so that pip is stopped and its half-made folder deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if every is None:
        raise typer.Exit(0 if _upgrade_once(state_dir, undo=undo) else 1)
    with suppress(KeyboardInterrupt):  # Being stopped is how a schedule ends.
        while True:
            time.sleep(_HOUR * (every if _upgrade_once(state_dir) else min(every, 1)))


def update() -> None:
    """Say how to update Roadie itself."""
    fail("No command updates Roadie itself. Follow “Updating Roadie” in docs/looking-after.md.")


def _upgrade_once(state_dir: Path, *, undo: bool = False) -> bool:
    from roadie.host.upgrades import UpgradeFailed, upgrade_ytdlp

    try:
        upgrade_ytdlp(state_dir, say, undo=undo)
    except (UpgradeFailed, SettingsError) as error:
        warn(f"roadie: yt-dlp stays as it was: {logs.redact(str(error))}")
        return False
    return True


def health(role: Annotated[Role, Argument(metavar="ROLE", hidden=True)]) -> None:
    """Exit with 0 if a role on this machine is healthy, or else 1. ROLE is poller, serve, fetch, search, preview,
    forum or tunnel. This is meant for containers' health checks."""
    from roadie.monitoring.health import health_of

    found = health_of(role)
    typer.echo(f"{role} is {'unhealthy' if found.is_trouble else 'healthy'}: {found}")
    raise typer.Exit(found.is_trouble)


@collection.command()
def scan(forget: Annotated[bool, Option("--forget", help="Forget the songs on missing disks.")] = False) -> None:
    """Read the folders in ROADIE_COLLECTION now. Roadie must be running, because a worker does the reading."""
    from roadie.cli.collection import scan_folders

    with _services(needs_storage=False) as services:
        scan_folders(services, forget=forget)


@collection.command()
def skipped() -> None:
    """List every file that the last scan skipped, and why."""
    from roadie.cli.collection import show_skipped
    from roadie.cli.terminal import fail

    with _services(needs_storage=False) as services:
        show_skipped(services.collection.report() or fail("There has been no scan yet. Run `roadie collection scan`."))


@collection.command("list")
def list_files(
    query: Annotated[list[str] | None, Argument(metavar="WORD", hidden=True)] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object on each line.")] = False,
) -> None:
    """List the songs that the last scan found. Each WORD narrows the list by artist, title or disc."""
    from roadie.cli.collection import list_files

    with _services(needs_storage=False) as services:
        list_files(services.collection, " ".join(query or []), as_json=as_json)


@library.command("list", context_settings=_IDS_ARE_NOT_OPTIONS)
def list_songs(query: Annotated[list[str] | None, Argument(metavar="WORD", hidden=True)] = None) -> None:
    """List the library's songs. Each WORD narrows the list, as does an id or a link. Roadie need not be running."""
    from roadie.cli.library import list_songs

    with _services() as services:
        list_songs(services, " ".join(query or []))


@library.command(context_settings=_IDS_ARE_NOT_OPTIONS)
def remove(
    songs: Annotated[list[str] | None, Argument(metavar="ID", hidden=True)] = None,
    everything: Annotated[bool, Option("--all", help="Remove every song, as when you leave Roadie.")] = False,
    yes: Annotated[bool, Option("--yes", help="Don't ask first. Only Roadie may use the sync token.")] = False,
) -> None:
    """Remove songs from lets.dj, and delete their files. Each ID is a song's id or its YouTube link. If a download
    is under way, Roadie removes them as soon as it safely can."""
    from roadie.cli.library import remove_all_songs, remove_songs

    if bool(songs) == everything:
        raise typer.BadParameter("give either songs or --all")
    with _services() as services:
        if songs:
            remove_songs(services, songs, confirmed=yes)
        else:
            remove_all_songs(services, confirmed=yes)


@library.command(context_settings=_IDS_ARE_NOT_OPTIONS)
def keep(songs: Annotated[list[str], Argument(metavar="ID", hidden=True)]) -> None:
    """Keep songs that are waiting to be removed. Each ID is a song's id or its YouTube link."""
    from roadie.cli.library import keep_songs

    with _services() as services:
        keep_songs(services, songs)


@library.command()
def verify() -> None:
    """Check every song's files for damage. It says how to repair any that it finds, and changes nothing."""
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
    everything: Annotated[bool, Option("--all", help="Show finished lists too.")] = False,
) -> None:
    """Show the lists that are being preloaded or wait for you. Give one's id as LIST to see each of its lines."""
    from roadie.cli.lists import list_batches, show_batch

    with _services() as services:
        if batch:
            show_batch(services, batch)
        else:
            list_batches(services, finished=everything)


@library.command()
def cancel(
    batches: Annotated[list[str] | None, Argument(metavar="LIST", hidden=True)] = None,
    everything: Annotated[bool, Option("--all", help="Stop every unfinished list, even the forum's.")] = False,
) -> None:
    """Stop preloading lists. Each LIST is an id from `roadie library preloads`. Songs that are ready stay."""
    from roadie.cli.lists import cancel_batches

    if bool(batches) == everything:
        raise typer.BadParameter("give either lists, as `roadie library preloads` shows them, or --all")
    with _services() as services:
        cancel_batches(services, batches or services.preloads.open_ids())


@library.command()
def resume(batch: Annotated[str, Argument(metavar="LIST", hidden=True)]) -> None:
    """Go on with a list that was stopped. LIST is an id from `roadie library preloads --all`."""
    from roadie.cli.lists import resume_batch

    with _services() as services:
        resume_batch(services, batch)


@library.command()
def dismiss(
    batch: Annotated[str, Argument(metavar="LIST", hidden=True)],
    lines: Annotated[list[int] | None, Argument(metavar="LINE", hidden=True)] = None,
) -> None:
    """Give up on unsure and failed lines. Give a list's id as LIST, and any LINE numbers to dismiss only those."""
    from roadie.cli.lists import dismiss_lines

    with _services() as services:
        dismiss_lines(services, batch, lines or [])
