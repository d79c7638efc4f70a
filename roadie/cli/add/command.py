"""`roadie add`."""

from pathlib import Path
from typing import Annotated

import typer


def add(
    context: typer.Context,
    songs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LINK_OR_WORDS]...", help='A video, a playlist, or words in quotes: "Artist - Title".'),
    ] = None,
    files: Annotated[
        list[Path] | None, typer.Option("--file", readable=False, help="A list as text, CSV or M3U.")
    ] = None,
    title_column: Annotated[str, typer.Option(metavar="COLUMN", help="A table's titles, by heading or number.")] = "",
    artist_column: Annotated[str, typer.Option(metavar="COLUMN", help="Its artists, if it has them.")] = "",
    headings: Annotated[bool | None, typer.Option(help="Whether its first row is headings.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what each line would take, and stop.")] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Hand the list over, and don't watch it.")] = False,
) -> None:
    """Preload songs into the library. Given no songs and no file, it reads a list from standard input."""
    from roadie.cli.add.dry_run import show_choices
    from roadie.cli.add.progress import report_without_waiting, watch
    from roadie.cli.add.wishes import gather_wishes
    from roadie.cli.terminal import troubles_in_one_line, warn
    from roadie.preloads.columns import Choice
    from roadie.preloads.lists import list_name
    from roadie.services import Services

    # `main` may have left the folder in which these were typed.
    files = [Path(context.obj or "", file) for file in files or []]
    with troubles_in_one_line():
        services = Services()
        services.storage.require_mounted()  # Before anyone pastes a long list.
        reading = gather_wishes(songs or [], files, Choice(title_column, artist_column, headings))
        warn(reading.note)
        if dry_run:
            raise typer.Exit(show_choices(services, reading.wishes))
        origin = ", ".join(file.name for file in files) or list_name(reading.wishes)
        batch = services.preloads.add(reading.wishes, origin, note=reading.note)
        raise typer.Exit(report_without_waiting(services, batch) if no_wait else watch(services, batch))
