"""Lets one process at a time act on the forum, with neither Redis nor file locks.

A process leaves a claim in a folder on shared storage, and acts only while it finds no other claim there.
Of two that claim at once, at least one sees the other.
"""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from roadie.base.files import open_fresh

_SUFFIX = ".claim"


class Seat:
    def __init__(self, folder: Path, lease_seconds: float, *, urgent: bool) -> None:
        """An urgent process takes the seat from its holder. Any other waits until it is free."""
        self._folder = folder
        self._lease_seconds = lease_seconds
        self._urgent = urgent
        # Claims rank by name, so the latest urgent one comes first.
        self._claim = folder / f"{time.time_ns() if urgent else 0:020}-{secrets.token_hex(4)}{_SUFFIX}"
        self._sightings: dict[Path, tuple[int, float]] = {}

    def renew(self) -> bool:
        """Call several times in each lease period. False means: stop acting, then `leave`."""
        rivals = self._living_rivals()
        if any(rival > self._claim for rival in rivals):
            return False
        if rivals and not self._urgent and not self._claim.exists():
            return False
        self._claim.touch()
        return True

    def is_held(self) -> bool:
        return self._claims() == [self._claim]

    def leave(self) -> None:
        # A claim that can't be removed runs out.
        with suppress(OSError):
            self._claim.unlink()

    def _claims(self) -> list[Path]:
        return [path for path in self._folder.iterdir() if path.suffix == _SUFFIX and not path.name.startswith(".")]

    def _living_rivals(self) -> list[Path]:
        """A claim is dead once we have watched it stand still for a lease, so the machines' clocks may differ."""
        now, sightings = time.monotonic(), {}
        for rival in set(self._claims()) - {self._claim}:
            with suppress(FileNotFoundError):
                stamp = _stamp(rival)
                known_stamp, since = self._sightings.get(rival, (stamp, now))
                if stamp == known_stamp and now - since > self._lease_seconds:
                    rival.unlink()
                else:
                    sightings[rival] = (stamp, since if stamp == known_stamp else now)
        self._sightings = sightings
        return list(sightings)


def _stamp(path: Path) -> int:
    # Opening makes a network disk ask its server, where a plain stat may answer from a cache.
    with os.fdopen(open_fresh(path), "rb") as file:
        return os.fstat(file.fileno()).st_mtime_ns
