"""`roadie health`."""

from typing import Annotated, Literal

import typer

Role = Literal["poller", "serve", "fetch", "search", "preview", "forum"]


def health(role: Annotated[Role, typer.Argument(help="A role that runs on this machine.")]) -> None:
    """Exit 0 if a role on this machine is healthy, or else 1. For containers' health checks."""
    from roadie.monitoring.health import health_of
    from roadie.monitoring.troubles import TROUBLES, explain

    try:
        found = health_of(role)
    except TROUBLES as trouble:
        found = explain(trouble)
    typer.echo(f"{role} is {'unhealthy' if found.is_trouble else 'healthy'}: {found}")
    raise typer.Exit(found.is_trouble)
