"""The tunnel that gives the media server a public address, and what it tells the other roles."""

import json
from dataclasses import asdict, dataclass

from redis import Redis

_KEY = "roadie:tunnel"
# Longer than the role's longest wait, and its slowest look at the tunnel after that.
_SILENT_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class TunnelState:
    address: str | None = None
    """The last one that answered. It stays through a drop, as it may come back."""
    trouble: str = ""
    remedy: str = ""
    detail: str = ""


def write_tunnel_state(redis: Redis, state: TunnelState | None) -> None:
    if state is None:
        redis.delete(_KEY)
    else:
        redis.set(_KEY, json.dumps(asdict(state)), ex=_SILENT_SECONDS)


def read_tunnel_state(redis: Redis) -> TunnelState | None:
    text = redis.get(_KEY)
    return None if text is None else TunnelState(**json.loads(text))
