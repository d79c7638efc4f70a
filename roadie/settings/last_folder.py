"""The folder whose `.env` `roadie init` last wrote."""

import os
from contextlib import suppress
from pathlib import Path

from roadie.base.files import write_atomically
from roadie.settings.env_file import ENV_FILE
from roadie.settings.groups import MachineSettings


def remember() -> None:
    """The working folder."""
    note = _note()
    note.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(note, bytes(Path.cwd()))


def recall() -> Path | None:
    """None if its `.env` has gone since."""
    with suppress(OSError, ValueError):
        if ((folder := Path(os.fsdecode(_note().read_bytes()))) / ENV_FILE).is_file():
            return folder
    return None


def _note() -> Path:
    # Only the environment can move it, since it is read to find `.env`.
    moved = os.environ.get("ROADIE_STATE_DIR")
    return (MachineSettings(state_dir=Path(moved)) if moved else MachineSettings()).state_dir / "last-folder"
