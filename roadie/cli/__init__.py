"""The `roadie` command."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from roadie.cli import health, roles, upgrade
from roadie.cli.add.command import add
from roadie.cli.collection import commands as collection
from roadie.cli.doctor.command import doctor
from roadie.cli.history import history
from roadie.cli.init.command import init
from roadie.cli.library import commands as library
from roadie.cli.status.command import status
from roadie.settings import last_folder
from roadie.settings.env_file import ENV_FILE

app = typer.Typer(
    help="A self-hosted provider for lets.dj karaoke parties.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Getting started": (roles.demo, init, roles.up),
    "Owner's tools": (add, doctor, status, history, upgrade.upgrade, health.health),
    "One role each": (roles.poller, roles.worker, roles.serve, roles.forum, roles.redis),
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(library.app, name="library", rich_help_panel="Owner's tools")
app.add_typer(collection.app, name="collection", rich_help_panel="Owner's tools")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"roadie {metadata.version('letsdj-roadie')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _go_to_settings() -> Path | None:
    """The folder that it left, if any. Moving keeps the meaning of relative paths in `.env`."""
    with suppress(OSError):
        if not ENV_FILE.is_file() and (folder := last_folder.recall()):
            left = Path.cwd()
            os.chdir(folder)
            typer.echo(f"Using the settings in {folder / ENV_FILE}", err=True)
            return left
    return None


def main() -> None:
    needs_settings = sys.argv[1:] and sys.argv[1] not in ("init", "demo", "--help", "--version")
    app(prog_name="roadie", obj=_go_to_settings() if needs_settings else None)
