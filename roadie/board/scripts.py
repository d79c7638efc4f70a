"""Runs the Lua in `lua/`, which makes each change to the board atomic."""

import json
import secrets
import time
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any, Self

from redis import Redis, RedisError

from roadie.base.connection import CLOCK_LEAD
from roadie.board.events import CHANNEL, MOST_EVENTS, STREAM
from roadie.model.purposes import Pool, Tier

MOST_TICKETS = 64
"""More than a large cluster has slots."""

_CONSTANTS = {
    "clock_lead": CLOCK_LEAD,
    "channel": CHANNEL,
    "events": STREAM,
    "most_events": MOST_EVENTS,
    "most_tickets": MOST_TICKETS,
    "pools": list(Pool),
    "tiers": list(Tier),
}


@dataclass(frozen=True)
class Outage:
    """What one process knows of a time in which Redis doesn't answer."""

    began_at: float
    noticed_at: float
    is_confirmed: bool = False
    """A later call failed too. The first failure may only mean that this process was frozen."""

    def after_failure(self, called_at: float) -> Self:
        return replace(self, is_confirmed=self.is_confirmed or called_at >= self.noticed_at)

    def has_lasted(self, seconds: float, now: float) -> bool:
        return self.is_confirmed and now - self.began_at > seconds


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _without_nulls(value: Any) -> Any:
    """Lua reads JSON's null as a value that is true."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _without_empties(table: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in table.items() if value != {}}


class Scripts:
    def __init__(self, redis: Redis, lease_seconds: float) -> None:
        sources = {path.name.removesuffix(".lua"): path.read_text() for path in (files(__package__) / "lua").iterdir()}
        common = sources.pop("common")
        self._scripts = {
            name: redis.register_script(
                f"{common}\nlocal function main()\n{source}\nend\n"
                "return cjson.encode({result = main(), epoch = state.epoch})"
            )
            for name, source in sources.items()
        }
        self._lease_ms = milliseconds(lease_seconds)
        self._caller = secrets.token_hex(8)
        self.epoch: str | None = None
        self.outage: Outage | None = None

    def run(self, script: str, /, **arguments: object) -> Any:
        """The script's result. Lua can't tell an empty list from an empty table, so both are left out."""
        arguments |= {"epoch": self.epoch, "lease_ms": self._lease_ms, "caller": self._caller, **_CONSTANTS}
        called_at = time.monotonic()
        try:
            reply = json.loads(
                self._scripts[script](args=[json.dumps(_without_nulls(arguments))]), object_hook=_without_empties
            )
        except RedisError:
            self.outage = (self.outage or Outage(called_at, time.monotonic())).after_failure(called_at)
            raise
        self.epoch, self.outage = reply["epoch"], None
        return reply.get("result")
