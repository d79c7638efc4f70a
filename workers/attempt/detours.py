"""The ways that an attempt ends with neither an outcome nor a failure. Each gives up the slot."""

from dataclasses import dataclass

from roadie.model.failures import Failure


class Interrupted(Exception):
    """The lease has ended, so there is nothing to report or publish."""


class Detour(Exception):
    """The work goes back on the board."""


@dataclass
class Postponed(Detour):
    """The work can't begin yet."""

    seconds: float


@dataclass
class Needs(Detour):
    """The work goes on once another song is in the library, or the scan is over, and fails if that one does."""

    external_id: str


@dataclass
class Elsewhere(Detour):
    """This machine can't do the work. It fails only if no other can."""

    failure: Failure


class PrefetchOver(Detour):
    """The song is in the cache, or is not worth its bytes."""
