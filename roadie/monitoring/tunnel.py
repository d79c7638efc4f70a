"""The tunnel's state, as a finding."""

from collections.abc import Iterator

from redis import Redis

from roadie.host.tunnel.state import read_tunnel_state
from roadie.monitoring.troubles import Finding
from roadie.settings.groups import TunnelSwitch, load


def check_tunnel(redis: Redis) -> Iterator[Finding]:
    if state := read_tunnel_state(redis):
        if state.trouble:
            yield Finding("fail", state.trouble, state.remedy, state.detail)
        else:
            yield Finding("ok", f"The tunnel is open at {state.address}.")
    elif load(TunnelSwitch).tunnel:
        yield Finding("fail", "ROADIE_TUNNEL is set, but no tunnel is running.", "Start `roadie up`, which runs it.")
