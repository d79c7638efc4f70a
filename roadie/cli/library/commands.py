"""`roadie library`: the commands' names and options."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from roadie.services import Services

app = typer.Typer(help="List, remove, verify and sync songs, and see to unfinished preloads.", no_args_is_help=True)

# One YouTube id in 64 begins with a dash.
_IDS_ARE_NOT_OPTIONS = {"ignore_unknown_options": True}


@app.command("list", context_settings=_IDS_ARE_NOT_OPTIONS)
def list_(query: Annotated[list[str] | None, typer.Argument(help="Words, an id or a link.")] = None) -> None:
    """List the songs, or those that match. Roadie need not be running."""
    from roadie.cli.library.songs import list_songs

    with _services() as services:
        list_songs(services, " ".join(query or []))


@app.command(context_settings=_IDS_ARE_NOT_OPTIONS)
def remove(
    songs: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, as `list` shows them, or links.")],
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask. The sync token must be Roadie's own.")] = False,
) -> None:
    """Take songs out of lets.dj's catalogue, then delete their files. If that isn't safe yet, the poller does it."""
    from roadie.cli.library.songs import remove_songs

    with _services() as services:
        remove_songs(services, songs, confirmed=yes)


@app.command(context_settings=_IDS_ARE_NOT_OPTIONS)
def keep(songs: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids or links.")]) -> None:
    """Keep songs that are waiting to be removed."""
    from roadie.cli.library.songs import keep_songs

    with _services() as services:
        keep_songs(services, songs)


@app.command()
def verify() -> None:
    """Check every song's files, and say how to repair any damage. It changes nothing."""
    from roadie.cli.library.verify import verify_songs

    with _services() as services:
        verify_songs(services)


@app.command()
def sync() -> None:
    """Send every song to lets.dj again. It removes nothing."""
    from roadie.cli.library.songs import sync_songs

    with _services() as services:
        sync_songs(services)


@app.command()
def preloads(
    batch: Annotated[str | None, typer.Argument(metavar="[LIST]", help="A list to show line by line.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Finished lists too.")] = False,
) -> None:
    """Show the unfinished lists of preloads, or one list in full."""
    from roadie.cli.library.preloads import list_batches, show_batch

    with _services() as services:
        if batch:
            show_batch(services, batch)
        else:
            list_batches(services, finished=everything)


@app.command()
def cancel(
    batches: Annotated[list[str] | None, typer.Argument(metavar="[LIST]...", help="As `preloads` shows them.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every unfinished list, the forum's too.")] = False,
) -> None:
    """Drop what is left of lists of preloads."""
    from roadie.cli.library.preloads import cancel_batches

    if bool(batches) == everything:
        raise typer.BadParameter("give either lists, as `roadie library preloads` shows them, or --all")
    with _services() as services:
        cancel_batches(services, batches or services.preloads.open_ids())


@contextmanager
def _services() -> Iterator["Services"]:
    from roadie.cli.terminal import troubles_in_one_line
    from roadie.services import Services

    with troubles_in_one_line():
        services = Services()
        services.storage.require_mounted()
        yield services
