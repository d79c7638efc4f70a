"""Runs the Lua in `lua/`, which makes each change to the board atomic."""

import json
from importlib.resources import files
from typing import Any

from redis import Redis


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _without_nulls(value: Any) -> Any:
    """Lua reads JSON's null as a value that is true."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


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
        self.epoch: str | None = None

    def run(self, script: str, /, **arguments: object) -> Any:
        """The script's result. Lua can't tell an empty list from an empty table, so both arrive as `{}`."""
        arguments |= {"epoch": self.epoch, "lease_ms": self._lease_ms}
        reply = json.loads(self._scripts[script](args=[json.dumps(_without_nulls(arguments))]))
        self.epoch = reply["epoch"]
        return reply.get("result")
