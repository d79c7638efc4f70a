"""Keeps the machine from going to sleep while a party is on."""

import sys
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, Popen

from roadie.base.waiting import Due, on_the_clock
from roadie.host.processes import tethered
from roadie.services import Services

_QUIET_SECONDS = 3600
_ON_MACOS = ["caffeinate", "-i"]
_ON_LINUX = ["systemd-inhibit", "--what=sleep", "--who=Roadie", "--why=A party is on", "sleep", "2147483647"]


class Vigil:
    def __init__(self, services: Services) -> None:
        self._services = services
        # A machine that slept before the first request would never hear of it.
        self._first_hour_over = Due(_QUIET_SECONDS)
        self._was_party_on = False
        self._held = ExitStack()
        self._holder: Popen[str] | None = None

    def step(self) -> None:
        is_party_on = not self._first_hour_over or self._services.seconds_since_party() < on_the_clock(_QUIET_SECONDS)
        if is_party_on and not self._was_party_on:
            command = _ON_MACOS if sys.platform == "darwin" else _ON_LINUX
            with suppress(OSError):  # A machine that lacks the program, or refuses it, is hardly a laptop.
                self._holder = self._held.enter_context(tethered(command, stdout=DEVNULL, stderr=DEVNULL))
        elif not is_party_on or (self._holder and self._holder.poll() is not None):
            self._held.close()
        self._was_party_on = is_party_on
