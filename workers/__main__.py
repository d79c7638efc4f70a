"""One pool of `roadie worker`."""

import shutil
import sys
from contextlib import closing

from roadie.host.role import running_as
from roadie.model.failures import Failure
from roadie.model.jobs import Kind
from roadie.services import Services
from roadie.settings.groups import SettingsError, WorkerSettings, load
from workers.pool.pool import Pool
from workers.pool.slot import new_runner
from workers.sources.youtube.warm import warm_up


def check_setup(kind: Kind, services: Services, settings: WorkerSettings) -> None:
    services.require("letsdj")
    if kind is not Kind.SEARCH:
        services.require("storage")
        if not shutil.which("ffmpeg") or not shutil.which("ffprobe"):
            raise SettingsError(f"a {kind} worker needs ffmpeg and ffprobe on its PATH")
    if settings.ytdlp_args:
        with closing(new_runner(services, settings)) as runner:
            runner.refresh()
            try:
                runner.call(warm_up)
            except Failure as failure:
                raise SettingsError(f"ROADIE_YTDLP_ARGS is wrong: {failure.detail}") from None


def main(kind: Kind) -> None:
    settings = load(WorkerSettings)
    services = Services()
    check_setup(kind, services, settings)
    Pool(kind, settings, services).run()


if __name__ == "__main__":
    with running_as(sys.argv[1]):
        main(Kind(sys.argv[1]))
