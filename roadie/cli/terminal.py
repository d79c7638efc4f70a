"""How the owner's commands speak: in plain lines, whatever the titles hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from roadie.base import logs
from roadie.base.text import printable
from roadie.monitoring.troubles import TROUBLES, explain


def say(line: str) -> None:
    typer.echo(printable(line))


def warn(line: str) -> None:
    typer.echo(printable(line), err=True)


def fail(line: str) -> NoReturn:
    warn(f"roadie: {line}")
    raise typer.Exit(1)


@contextmanager
def troubles_in_one_line() -> Iterator[None]:
    # The shared parts log what they also raise, which would say everything twice.
    logs.configure("owner", as_json=False, level="critical")
    try:
        yield
    except BrokenPipeError:
        raise  # As after `| head`. Typer ends quietly.
    except TROUBLES as trouble:
        fail(str(explain(trouble)))
