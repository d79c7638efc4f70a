"""`roadie upgrade`."""

import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from roadie.host.role import running_as
from roadie.settings.groups import MachineSettings, SettingsError, Timings, WorkerSettings, load

_HOUR = 3600
_LONGEST_INTERVAL_HOURS = 365 * 24


def upgrade(
    every: Annotated[
        float | None, typer.Option(metavar="HOURS", help="Keep running, and check for a new release this often.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the release before, and skip this one.")] = False,
) -> None:
    """Install the newest yt-dlp. This machine's workers switch to it between jobs, without a restart."""
    if every is not None and not 0 < every <= _LONGEST_INTERVAL_HOURS:
        raise typer.BadParameter(f"must be above 0, and at most {_LONGEST_INTERVAL_HOURS}", param_hint="--every")
    if undo and every:
        raise typer.BadParameter("can't be combined with --every", param_hint="--undo")
    with running_as("upgrade"):
        for group in (WorkerSettings, Timings):
            load(group)
        state_dir = load(MachineSettings).state_dir
    # Like Ctrl-C, so that pip is stopped and its half-made folder deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if every is None:
        raise typer.Exit(0 if _try_once(state_dir, undo=undo) else 1)
    try:
        while True:
            time.sleep(_HOUR * (every if _try_once(state_dir) else min(every, 1)))
    except KeyboardInterrupt:
        return  # Being stopped is how a schedule ends.


def _try_once(state_dir: Path, *, undo: bool = False) -> bool:
    from roadie.base.logs import redact
    from roadie.base.text import printable
    from roadie.host.upgrades import UpgradeFailed, upgrade_ytdlp

    try:
        upgrade_ytdlp(state_dir, lambda line: typer.echo(printable(line)), undo=undo)
    except (UpgradeFailed, SettingsError) as error:
        typer.echo(f"roadie: yt-dlp stays as it was: {printable(redact(str(error)))}", err=True)
        return False
    return True
