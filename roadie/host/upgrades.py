"""Installs the newest yt-dlp, tries it, and only then puts it in force. An upgrade can be undone."""

import fcntl
import importlib.util
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from packaging.version import Version

from roadie.base import Trouble
from roadie.base.files import flush
from roadie.host import ytdlp_releases as releases
from roadie.host.processes import command
from roadie.settings.groups import SettingsError

_LONGEST_STEP_SECONDS = 1800
_CHECK_INDEX = "Check this machine's connection, its free space and pip's settings."


class UpgradeFailed(Trouble):
    """Nothing was changed."""


def upgrade_ytdlp(state_dir: Path, tell: Callable[[str], None], *, undo: bool = False) -> None:
    folder = releases.releases_folder(state_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A second upgrade waits here, and then finds nothing left to do.
        with releases.locking(folder, fcntl.LOCK_EX) as lock:
            releases.prune(state_dir)
            if undo:
                _undo(state_dir, tell)
            else:
                _Upgrade(state_dir, lock, tell).run()
    except OSError as error:
        raise SettingsError(f"ROADIE_STATE_DIR is wrong: can't write in {folder} ({error.strerror})") from None


def _undo(state_dir: Path, tell: Callable[[str], None]) -> None:
    if not releases.installed_upgrade(state_dir):
        raise UpgradeFailed("There is no upgrade to undo. Workers use the yt-dlp that came with Roadie.")
    undone = releases.version_in_force(state_dir)
    releases.switch_back(state_dir)
    releases.prune(state_dir)
    in_force = releases.version_in_force(state_dir)
    tell(f"Went from yt-dlp {undone} back to {in_force}. Later upgrades will skip {undone}.")


class _Upgrade:
    def __init__(self, state_dir: Path, lock: int, tell: Callable[[str], None]) -> None:
        self._state_dir = state_dir
        self._lock = lock
        self._tell = tell
        self._scratch = releases.releases_folder(state_dir) / "trial.roadie"

    def run(self) -> None:
        if not importlib.util.find_spec("pip"):
            raise UpgradeFailed("Roadie's environment has lost its pip. Install Roadie again, with its dependencies.")
        in_force, newest = releases.version_in_force(self._state_dir), self._find_newest()
        if newest <= in_force:
            self._tell(f"yt-dlp {in_force} is already the newest.")
            return
        if (mark := releases.undone_mark(self._state_dir, newest)).exists():
            self._tell(f"yt-dlp stays at {in_force}, because {newest} was undone. To allow it again, delete {mark}")
            return
        self._tell(f"Installing yt-dlp {newest} in {releases.releases_folder(self._state_dir)}")
        release = releases.name_release(self._state_dir, newest)
        try:
            self._scratch.mkdir(exist_ok=True)
            self._install(newest, release)
            runtime = self._try_out(newest, release)
            releases.switch_to(release, self._state_dir)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            releases.prune(self._state_dir)
        self._tell(f"Upgraded yt-dlp from {in_force} to {newest}, with {runtime}. Workers switch between jobs.")

    def _find_newest(self) -> Version:
        """This reads only the index, where a dry run of `pip install` would download."""
        listing = self._pip("list yt-dlp's releases", "index", "versions", "yt-dlp")
        if not (found := re.search(r"^yt.dlp \((\S+)\)", listing, re.MULTILINE)):
            raise UpgradeFailed(f"pip's list of yt-dlp's releases makes no sense: {listing[:100]}")
        return Version(found[1])

    def _install(self, version: Version, release: Path) -> None:
        # pip unpacks in TMPDIR, which may be small, and where nothing would clear up after a crash.
        arguments = ("install", "--target", str(release), f"yt-dlp[default,deno]=={version}")
        self._pip(f"install yt-dlp {version}", *arguments, TMPDIR=str(self._scratch))
        # Or a power cut could leave the symlink pointing to empty files.
        for path in release.rglob("*"):
            flush(path)

    def _try_out(self, version: Version, release: Path) -> str:
        """Start a runner just as a worker would, in a state folder where the release is already in force."""
        releases.releases_folder(self._scratch).mkdir(exist_ok=True)
        releases.switch_to(release, self._scratch)
        result = self._run(command("workers.sources.youtube.trial", str(self._scratch), str(version)))
        if result.returncode:
            fix = "Check ROADIE_YTDLP_ARGS, or wait for a newer yt-dlp or Roadie."
            raise UpgradeFailed(f"yt-dlp {version} failed its trial ({_complaint(result.stderr)}). {fix}")
        return result.stdout.strip()

    def _pip(self, purpose: str, *arguments: str, **variables: str) -> str:
        options = ("--no-input", "--no-cache-dir", "--no-color", "--disable-pip-version-check")
        result = self._run(command("pip", *arguments, *options), releases.environment_for(None) | variables)
        if result.returncode:
            raise UpgradeFailed(f"pip could not {purpose} ({_complaint(result.stderr)}). {_CHECK_INDEX}")
        return result.stdout

    def _run(self, arguments: list[str], environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                arguments,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_LONGEST_STEP_SECONDS,
                # If we are killed, the next upgrade waits until this step has ended too.
                pass_fds=[self._lock],
            )
        except subprocess.TimeoutExpired:
            raise UpgradeFailed(f"A step took over {_LONGEST_STEP_SECONDS // 60} minutes. {_CHECK_INDEX}") from None


def _complaint(errors: str) -> str:
    """pip's first error, or the last line of a traceback."""
    lines = errors.strip().splitlines() or ["it gave no reason"]
    return next((line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")), lines[-1]).rstrip(".")
