"""`roadie voice install` ends with this trial of the model."""

from roadie.host.role import running_as
from roadie.settings.groups import MachineSettings, Timings, load
from workers.runner.handle import Runner
from workers.voice.step import describe_speed, try_model

with running_as("voice"):
    try_model(Runner("", load(Timings).stall_seconds, load(MachineSettings).state_dir))
    print(describe_speed())
