"""Lets one process at a time do a duty, with neither Redis nor file locks.

A process makes a folder on shared storage, its claim, and leads while it finds no other claim there. Of two that
claim at once, at least one sees the other. One without the mount can't answer a rival's call, and so loses the lead.
"""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roadie.base.files import stat_fresh
from roadie.library.storage import Storage

RENEWALS_PER_LEASE = 4


class Lead:
    def __init__(self, storage: Storage, duty: str, lease_seconds: float, *, urgent: bool = False) -> None:
        """An urgent process takes the lead from its holder. Any other waits until it is free."""
        self._storage = storage
        self._duty = duty
        self._lease_seconds = lease_seconds
        # Claims rank by name, so the latest urgent one comes first.
        self._urgency = time.time_ns() if urgent else 0
        self._claim = self._new_claim()
        self._call = storage.leaders / f"{duty}.call"
        self._rivals: dict[Path, tuple[int, float]] = {}
        self.stands_by = True
        """Another process is known to lead. Without the mount, none is."""

    def renew(self) -> bool:
        """Call several times in each lease period. False means: stop acting, then `leave`."""
        try:
            may_stay = self._renew()
            self.stands_by = not (may_stay and self.is_held())
        except BaseException:
            self.stands_by = False
            raise
        return may_stay

    def is_held(self) -> bool:
        return self._claims() == [self._claim]

    @contextmanager
    def fence(self) -> Iterator[Path]:
        """A folder for drafts. A successor deletes it, so a process that wakes from a freeze has nothing to rename."""
        claim = self._claim
        try:
            yield claim
        except FileNotFoundError:
            if claim.exists():
                raise

    def leave(self) -> None:
        # A claim that can't be removed runs out.
        shutil.rmtree(self._claim, ignore_errors=True)

    def _renew(self) -> bool:
        self._storage.require_mounted()
        rivals, has_claimed = self._living_rivals(), self._claim.exists()
        if any(rival > self._claim for rival in rivals) or (rivals and not self._urgency and not has_claimed):
            self._call.touch()
            return False
        if not has_claimed:
            self._claim = self._new_claim()
            self._claim.mkdir()
        # Only when called, so that a process without rivals lets the disk sleep.
        elif rivals or self._call in self._storage.leaders.iterdir():
            self._call.unlink(missing_ok=True)
            os.utime(self._claim)
        return True

    def _new_claim(self) -> Path:
        return self._storage.leaders / f"{self._duty}-{self._urgency:020}-{secrets.token_hex(4)}"

    def _claims(self) -> list[Path]:
        return list(self._storage.leaders.glob(f"{self._duty}-{'[0-9]' * 20}-{'[0-9a-f]' * 8}"))

    def _living_rivals(self) -> list[Path]:
        """A claim is dead once we have watched it stand still for a lease, so the machines' clocks may differ."""
        now, living = time.monotonic(), {}
        for rival in set(self._claims()) - {self._claim}:
            with suppress(FileNotFoundError):
                stamp = stat_fresh(rival).st_mtime_ns
                known_stamp, since = self._rivals.get(rival, (stamp, now))
                if stamp == known_stamp and now - since > self._lease_seconds:
                    shutil.rmtree(rival)
                else:
                    living[rival] = (stamp, since if stamp == known_stamp else now)
        self._rivals = living
        return list(living)
