"""The tunnel that gives the media server a public address, and what it tells the other roles."""

from dataclasses import dataclass

from roadie.base.records import Record

AWAITING_DNS = "The tunnel is connected, and its name is on its way into DNS."


@dataclass(frozen=True, kw_only=True)
class TunnelState:
    address: str | None = None
    """The last one that answered. It stays through a drop, as it may come back."""
    trouble: str = ""
    remedy: str = ""
    detail: str = ""


# Longer than the role's longest wait, and its slowest look at the tunnel after that.
TUNNEL = Record("roadie:tunnel", TunnelState, seconds=60)
