"""`roadie voice install`, which `roadie init` offers too."""

import subprocess
import sys

import typer

from roadie.base.logs import redact
from roadie.cli.terminal import say, warn
from roadie.host import voice_model
from roadie.host.processes import command
from roadie.host.role import running_as

commands = typer.Typer(help="Remove the singer from songs that have no karaoke version.", no_args_is_help=True)

_ABOUT = """
For a song that has no karaoke version, Roadie can remove the singer's voice. That takes a download of 35 MB, and
1 GB of memory while it works. To find such a song's words, it sends the artist and the title to LRCLIB."""


@commands.command()
def install() -> None:
    """Download the model that removes voices, and try it. It is Deezer's Spleeter, as published by sherpa-onnx."""
    with running_as("voice"):
        if not _install():
            raise typer.Exit(1)
    say("`roadie up` now runs a voice worker; restart it if it is running. Otherwise start `roadie worker voice`.")


def offer() -> None:
    if not voice_model.find():
        typer.echo(_ABOUT)
        if not (typer.confirm("Download it now?") and _install()):
            say("You can do that later, with `roadie voice install`.")


def _install() -> bool:
    if model := voice_model.find():
        say(f"There is already a model in {model.files[0].parent}.")
    else:
        try:
            with typer.progressbar(length=voice_model.DEFAULT.size, label="Downloading", file=sys.stderr) as bar:
                voice_model.install(voice_model.DEFAULT, bar.update)
        except voice_model.InstallFailed as error:
            warn(f"roadie: {redact(str(error))}")
            return False
    # The workers' code is another package, so it is asked as a process.
    trial = subprocess.run(command("workers.voice"), stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    for line in (trial.stderr + trial.stdout).splitlines():
        (warn if trial.returncode else say)(line)
    return not trial.returncode
