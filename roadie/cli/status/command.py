"""`roadie status`."""

from typing import Annotated

import typer

from roadie.host.role import running_as


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every second, until Ctrl-C.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON: one line for each refresh.")] = False,
) -> None:
    """Show whether guests can search, queue and play, then the workers, queues, jobs and recent failures."""
    from roadie.cli.status import screen
    from roadie.services import Services

    with running_as("status"):
        if watch:
            screen.watch(Services(), as_json=as_json)
        elif not screen.show(Services(), as_json=as_json):
            raise typer.Exit(1)
