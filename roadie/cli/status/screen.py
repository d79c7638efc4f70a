"""Reads the status and prints it, once or for as long as the owner watches."""

import json
import time
from contextlib import suppress
from dataclasses import asdict

import typer
from redis import RedisError
from rich.console import Console
from rich.live import Live
from rich.text import Text

from roadie.cli.status.view import render
from roadie.monitoring.status import Status
from roadie.monitoring.troubles import explain
from roadie.services import Services

_REFRESH_SECONDS = 1


def show(services: Services, *, as_json: bool) -> bool:
    """False if Redis didn't answer."""
    try:
        status = _read(services)
    except RedisError as error:
        typer.echo(f"roadie: {explain(error)}", err=True)
        return False
    if as_json:
        typer.echo(json.dumps(asdict(status)))
    else:
        Console().print(render(status))
    return True


def watch(services: Services, *, as_json: bool) -> None:
    """It outlasts an outage, which is when the owner is most likely to be watching."""
    with suppress(KeyboardInterrupt):
        if Console().is_terminal and not as_json:
            _redraw_forever(services)
        while True:
            show(services, as_json=as_json)
            time.sleep(_REFRESH_SECONDS)


def _redraw_forever(services: Services) -> None:
    with Live(auto_refresh=False, screen=True) as live:
        while True:
            try:
                live.update(render(_read(services)), refresh=True)
            except RedisError as error:
                live.update(Text(str(explain(error)), "red"), refresh=True)
            time.sleep(_REFRESH_SECONDS)


def _read(services: Services) -> Status:
    return Status.read(services.board.overview(), services.workers, services.index, services.titles, services.checks)
