"""How the owner's commands speak: in plain lines, whatever the titles hold."""

from collections.abc import Iterable
from typing import NoReturn

import typer

from roadie.base.text import printable


def say(line: str) -> None:
    typer.echo(printable(line))


def say_all(lines: Iterable[str]) -> None:
    """In one write, which matters for a hundred thousand."""
    typer.echo("".join(f"{printable(line)}\n" for line in lines), nl=False)


def warn(line: str) -> None:
    typer.echo(printable(line), err=True)


def fail(line: str) -> NoReturn:
    warn(f"roadie: {line}")
    raise typer.Exit(1)
