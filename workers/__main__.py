"""One pool of `roadie worker`."""

import shutil
import socket
import sys

from roadie.host.role import running_as
from roadie.model.failures import Failure
from roadie.model.jobs import Kind
from roadie.services import Services
from roadie.settings.groups import SettingsError, WorkerSettings, load
from workers.pool.pool import Pool
from workers.runner.handle import Runner
from workers.sources.youtube.warm import warm_up


def check_setup(kind: Kind, services: Services, settings: WorkerSettings, runner: Runner) -> None:
    services.require("letsdj")
    if kind is not Kind.SEARCH:
        services.require("storage")
        if not shutil.which("ffmpeg") or not shutil.which("ffprobe"):
            raise SettingsError(f"a {kind} worker needs ffmpeg and ffprobe on its PATH")
    if settings.ytdlp_args:
        runner.refresh()
        try:
            runner.call(warm_up)
        except Failure as failure:
            raise SettingsError(f"ROADIE_YTDLP_ARGS is wrong: {failure.detail}") from None


def main(kind: Kind, runner_parent: str | None = None) -> None:
    settings = load(WorkerSettings)
    services = Services()
    parent = socket.socket(fileno=int(runner_parent)) if runner_parent else None
    state_dir, stall_seconds = services.machine.state_dir, services.timings.stall_seconds
    slots = range(getattr(settings, f"{kind}_concurrency"))
    runners = [Runner(settings.ytdlp_args, stall_seconds, state_dir, warm_up, parent) for _ in slots]
    check_setup(kind, services, settings, runners[0])
    Pool(kind, settings, services, runners).run()


if __name__ == "__main__":
    with running_as(sys.argv[1]):
        main(Kind(sys.argv[1]), *sys.argv[2:])
