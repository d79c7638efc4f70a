"""`roadie health`."""

from typing import Annotated, Literal

import typer

Role = Literal["poller", "serve", "fetch", "search", "preview", "forum"]


def health(role: Annotated[Role, typer.Argument(help="A role that runs on this machine.")]) -> None:
    """Exit 0 if a role on this machine is healthy, or else 1. For containers' health checks."""
    from roadie.monitoring.health import Health, health_of
    from roadie.monitoring.troubles import TROUBLES, one_line, printable

    try:
        found = health_of(role)
    except TROUBLES as trouble:
        found = Health(False, one_line(trouble))
    typer.echo(f"{role} is {'healthy' if found.is_good else 'unhealthy'}: {printable(found.detail)}")
    raise typer.Exit(0 if found.is_good else 1)
