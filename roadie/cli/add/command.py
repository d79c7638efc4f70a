"""`roadie add`."""

from pathlib import Path
from typing import Annotated

import typer


def add(
    songs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LINK_OR_WORDS]...", help='A video, a playlist, or words in quotes: "Artist - Title".'),
    ] = None,
    files: Annotated[
        list[Path] | None, typer.Option("--file", readable=False, help="A list as text, CSV or M3U.")
    ] = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Hand the list over, and don't watch it.")] = False,
) -> None:
    """Preload songs into the library. Given no songs and no file, it reads a list from standard input."""
    from roadie.cli.add.progress import report_without_waiting, watch
    from roadie.cli.add.wishes import gather_wishes
    from roadie.cli.terminal import troubles_in_one_line
    from roadie.services import Services

    with troubles_in_one_line():
        services = Services()
        services.storage.require_mounted()  # Before anyone pastes a long list.
        wishes = gather_wishes(songs or [], files or [])
        batch = services.preloads.add(wishes, " ".join(["roadie add", *(file.name for file in files or [])]))
        raise typer.Exit(report_without_waiting(services, batch) if no_wait else watch(services, batch))
