"""The `roadie` command."""

import sys
from importlib import metadata
from typing import Annotated

import typer

from roadie.cli import commands, roles, voice
from roadie.cli.init import init
from roadie.settings import last_folder

app = typer.Typer(
    help="A self-hosted provider for lets.dj karaoke parties.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Its tables would show a Python type beside each flag.
)

_FIRST_STEPS = (roles.demo, init, roles.up)
_TOOLS = (commands.add, commands.doctor, commands.status, commands.history, commands.upgrade, commands.health)
_ROLES = (roles.poller, roles.worker, roles.serve, roles.forum, roles.tunnel, roles.redis)
for command in (*_FIRST_STEPS, *_TOOLS, *_ROLES):
    app.command()(command)
app.command(hidden=True)(commands.update)  # Or a guess at this name would be pointed to yt-dlp's `upgrade`.
app.add_typer(commands.library, name="library")
app.add_typer(commands.collection, name="collection")
app.add_typer(voice.commands, name="voice")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"roadie {metadata.version('letsdj-roadie')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    needs_settings = sys.argv[1:] and sys.argv[1] not in ("init", "demo", "update", "--help", "--version")
    app(prog_name="roadie", obj=last_folder.go_there() if needs_settings else None)
