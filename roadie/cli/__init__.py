"""The `roadie` command."""

from collections.abc import Callable

import typer

from roadie.cli import health, init, roles, upgrade
from roadie.cli.add.command import add
from roadie.cli.doctor.command import doctor
from roadie.cli.history import history
from roadie.cli.library import commands as library
from roadie.cli.status.command import status

app = typer.Typer(
    help="A self-hosted provider for lets.dj karaoke parties.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Getting started": (roles.demo, init.init, roles.up),
    "Owner's tools": (add, doctor, status, history, upgrade.upgrade, health.health),
    "One role each": (roles.poller, roles.worker, roles.serve, roles.forum, roles.redis),
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(library.app, name="library", rich_help_panel="Owner's tools")


def main() -> None:
    app(prog_name="roadie")
