"""The tunnel, as a role of `roadie up`."""

from roadie.base.connection import connect
from roadie.host.role import running_as, stop_on_signals
from roadie.host.tunnel.keeper import Keeper
from roadie.host.tunnel.programs import PROGRAMS
from roadie.settings.groups import MachineSettings, ServerSettings, TunnelSwitch, load
from roadie.settings.types import local_url

if __name__ == "__main__":
    with running_as("tunnel"):
        program = PROGRAMS[str(load(TunnelSwitch).tunnel)]()
        redis = connect(load(MachineSettings).redis_address)
        Keeper(program, local_url(load(ServerSettings).bind), redis).run(stop_on_signals())
