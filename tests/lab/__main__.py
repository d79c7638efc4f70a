"""Builds the image while there is a network, and then runs each set-up where there is none."""

import argparse
import os
import shutil
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.lab.compose import Compose
from tests.lab.home import Home
from tests.lab.image import Image
from tests.lab.systemd import SystemdWithNfs, SystemdWithSmb

SETUPS = {"nfs": SystemdWithNfs, "smb": SystemdWithSmb, "compose": Compose}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roadie-lab"
# Its own processes too, so that no guest outlives the lab.
ISOLATED = ["unshare", "--net", "--mount-proc", "--pid", "--fork", "--kill-child"]


def main() -> int:
    parser = argparse.ArgumentParser("scripts/lab", description="Follow the manual on two virtual machines.")
    parser.add_argument("names", nargs="*", metavar="SET-UP", help=f"any of {', '.join(SETUPS)}; by default, all")
    parser.add_argument("--hold", action="store_true", help="keep the guests running after a failure, until Enter")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(SETUPS):
        parser.error(f"there is no set-up named {unknown.pop()}")

    image = Image(CACHE)
    if not options.isolated:
        if not image.disk.exists():
            print(f"Building the guests' image. Its log is {image.log}")
            passes("image", image.build)
        if not image.disk.exists():
            return 1
        os.execvp(ISOLATED[0], [*ISOLATED, *sys.orig_argv, "--isolated"])
    passed = [run(name, image, hold=options.hold) for name in options.names or SETUPS]
    return 0 if all(passed) else 1


def run(name: str, image: Image, *, hold: bool) -> bool:
    folder, started = CACHE / name, time.monotonic()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    print(f"\n{name}, with its logs in {folder}")
    with ExitStack() as stack:
        home = Home(stack, image, folder)
        setup = SETUPS[name](home)
        has_passed = all(passes(step.__name__.replace("_", " "), step) for step in setup.steps())
        setup.save_logs()
        if hold and not has_passed:
            with suppress(EOFError):
                input(f"To look around, run {folder}/ssh-nas or {folder}/ssh-worker as root. Enter ends the guests.")
    print(f"{name} {'passed' if has_passed else 'FAILED'} in {(time.monotonic() - started) / 60:.0f} min")
    return has_passed


def passes(name: str, step: Callable[[], str | None]) -> bool:
    started = time.monotonic()
    try:
        seen = step()
    except Exception:
        print(f"FAILED  {time.monotonic() - started:4.0f} s  {name}\n{traceback.format_exc()}")
        return False
    print(f"ok      {time.monotonic() - started:4.0f} s  {name}{f': {seen}' if seen else ''}")
    return True


if __name__ == "__main__":
    sys.exit(main())
