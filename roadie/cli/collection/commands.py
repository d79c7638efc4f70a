"""`roadie collection`: the commands' names and options."""

from typing import Annotated

import typer

app = typer.Typer(help="Read and list your own karaoke files.", no_args_is_help=True)


@app.command()
def scan(
    forget: Annotated[bool, typer.Option("--forget", help="Forget the songs on disks that are missing.")] = False,
) -> None:
    """Have a worker read the folders now, and wait for the result."""
    from roadie.cli.collection.files import scan_folders

    scan_folders(forget=forget)


@app.command("list")
def list_(
    query: Annotated[list[str] | None, typer.Argument(help="Words of the artist, title or disc.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One object a line.")] = False,
) -> None:
    """List the songs that the last scan found, or those that match."""
    from roadie.cli.collection.files import list_files

    list_files(" ".join(query or []), as_json=as_json)
