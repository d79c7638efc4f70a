"""Upgraded copies of yt-dlp. They sit beside Roadie's own installation, which an upgrade never touches.

Each release is a folder named `<version>_<random>`. The symlink `current` points to the one in force, and `previous`
to the one before. An empty file `undone-<version>` keeps a version from being installed again.
"""

import fcntl
import importlib.metadata
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from packaging.version import InvalidVersion, Version

from roadie.base.files import flush

_OUR_NAMES = re.compile(r"current|previous|trial\.roadie|\d[\w.]*_[0-9a-f]{8}|\.[0-9a-f]{8}\.draft")


def releases_folder(state_dir: Path) -> Path:
    return state_dir / "yt-dlp"


def name_release(state_dir: Path, version: Version) -> Path:
    return releases_folder(state_dir) / f"{version}_{secrets.token_hex(4)}"


def undone_mark(state_dir: Path, version: Version) -> Path:
    return releases_folder(state_dir) / f"undone-{version}"


def installed_upgrade(state_dir: Path, link: str = "current") -> Path | None:
    """The folder that new runners should load yt-dlp from, or None for the copy installed with Roadie."""
    with suppress(OSError, InvalidVersion):
        release = (releases_folder(state_dir) / link).resolve(strict=True)
        # Upgrading Roadie itself may have brought a newer yt-dlp since.
        if _version_of(release) > _own_version():
            return release
    return None


def version_in_force(state_dir: Path) -> Version:
    upgrade = installed_upgrade(state_dir)
    return _version_of(upgrade) if upgrade else _own_version()


def switch_to(release: Path, state_dir: Path) -> None:
    """Each link changes in one step, so that a runner finds either the old release or the new."""
    folder = releases_folder(state_dir).resolve()
    for link, target in (("current", release), ("previous", installed_upgrade(state_dir))):
        if target:
            draft = folder / f".{secrets.token_hex(4)}.draft"
            # Relative, since containers may mount the folder at different paths.
            draft.symlink_to(os.path.relpath(target.resolve(), folder))
            draft.replace(folder / link)
    flush(folder)


def switch_back(state_dir: Path) -> None:
    """To the release before, or else to the copy installed with Roadie."""
    folder = releases_folder(state_dir)
    undone_mark(state_dir, version_in_force(state_dir)).touch()
    try:
        (folder / "previous").replace(folder / "current")
    except FileNotFoundError:
        (folder / "current").unlink()
    flush(folder)


def prune(state_dir: Path) -> None:
    """Delete every folder but the release in force, the one before, and those that a runner holds."""
    in_force = installed_upgrade(state_dir)
    kept = (in_force, installed_upgrade(state_dir, "previous")) if in_force else ()
    for path in releases_folder(state_dir).resolve().iterdir():
        if path.resolve() in kept or not _OUR_NAMES.fullmatch(path.name):
            continue
        if path.is_symlink():
            path.unlink()
        elif path.is_dir():
            with suppress(BlockingIOError), locking(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(path, ignore_errors=True)


@contextmanager
def holding(upgrade: Path | None) -> Iterator[list[int]]:
    """Descriptors that keep a release from being pruned for as long as a process that inherits them lives."""
    with ExitStack() as stack:
        held = []
        # If it was pruned a moment ago, the runner falls back to Roadie's own copy until its next refresh.
        with suppress(FileNotFoundError):
            if upgrade:
                held.append(stack.enter_context(locking(upgrade, fcntl.LOCK_SH)))
        yield held


@contextmanager
def locking(path: Path, operation: int) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield descriptor
    finally:
        os.close(descriptor)


def environment_for(upgrade: Path | None) -> dict[str, str]:
    """For a process that runs yt-dlp, which has no use for Roadie's secrets."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ROADIE_")}
    if upgrade:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(upgrade), environment.get("PYTHONPATH")]))
    return environment


def arguments_for(upgrade: Path | None, owner_arguments: str) -> str:
    """yt-dlp prefers the deno beside Python to any on the PATH, so the upgrade's is named. The owner's choice wins."""
    if not upgrade:
        return owner_arguments
    return f"--js-runtimes {shlex.quote(f'deno:{upgrade}/bin/deno')} {owner_arguments}"


def _version_of(release: Path) -> Version:
    return Version(release.name.partition("_")[0])


@cache
def _own_version() -> Version:
    return Version(importlib.metadata.version("yt-dlp"))
