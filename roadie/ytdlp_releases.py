"""Upgraded copies of yt-dlp. They sit beside Roadie's own installation, which an upgrade never touches."""

import os
from pathlib import Path


def installed_upgrade(state_dir: Path) -> Path | None:
    """The folder that new runners should load yt-dlp from, or None for the copy installed with Roadie."""
    current = state_dir / "yt-dlp" / "current"
    return current.resolve() if current.is_dir() else None


def environment_for(upgrade: Path | None) -> dict[str, str]:
    """For a process that runs yt-dlp, which has no use for Roadie's secrets."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ROADIE_")}
    if upgrade:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(upgrade), environment.get("PYTHONPATH")]))
    return environment
