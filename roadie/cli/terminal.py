"""How `roadie add` and `roadie library` speak: in plain lines, whatever the titles hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from roadie.base import logs
from roadie.letsdj.client import LetsDjError
from roadie.letsdj.sync import Busy
from roadie.model.failures import Failure
from roadie.monitoring.troubles import TROUBLES, one_line, printable
from roadie.preloads.batches import UnreadableBatch
from roadie.preloads.lists import SongListError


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
    except OSError as error:
        fail(one_line(Failure.of_disk(error)))
    except TROUBLES as trouble:
        fail(one_line(trouble))
    except (SongListError, UnreadableBatch, Busy, LetsDjError) as error:
        fail(str(error))
