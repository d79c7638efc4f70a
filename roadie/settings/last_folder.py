"""The folder whose `.env` `roadie init` last wrote."""

import os
import sys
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


def go_there() -> Path | None:
    """Unless this folder has settings. Returns the one that it left. Moving keeps the meaning of relative paths."""
    with suppress(OSError, ValueError):
        if not ENV_FILE.is_file() and ((folder := Path(os.fsdecode(_note().read_bytes()))) / ENV_FILE).is_file():
            left = Path.cwd()
            os.chdir(folder)
            print(f"Using the settings in {folder / ENV_FILE}", file=sys.stderr)
            return left
    return None


def _note() -> Path:
    # Only the environment can move it, since it is read to find `.env`.
    moved = os.environ.get("ROADIE_STATE_DIR")
    return (MachineSettings(state_dir=Path(moved)) if moved else MachineSettings()).state_dir / "last-folder"
