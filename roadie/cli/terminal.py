"""How the owner's commands speak: in plain lines, whatever the titles hold."""

from typing import NoReturn

import typer

from roadie.base.text import printable


def say(line: str) -> None:
    typer.echo(printable(line))


def warn(line: str) -> None:
    typer.echo(printable(line), err=True)


def fail(line: str) -> NoReturn:
    warn(f"roadie: {line}")
    raise typer.Exit(1)
