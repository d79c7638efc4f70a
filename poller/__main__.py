"""`roadie poller`."""

import os
import threading
import time
from collections.abc import Callable

from poller.intake import Intake
from poller.loops import repeat
from poller.metrics import health
from poller.metrics.collector import ClusterCollector
from poller.metrics.server import MetricsPort
from poller.sweep import Sweeper
from poller.upkeep.cleanup import Janitor
from poller.upkeep.preloads import Preloader
from poller.upkeep.repairs import Repairs
from poller.upkeep.sync import Librarian
from roadie.host.role import running_as, stop_on_signals
from roadie.services import Services
from roadie.settings.groups import PollerSettings, load

_STOP_SECONDS = 2


def main() -> None:
    settings = load(PollerSettings)
    services = Services()
    services.require("letsdj", "storage")
    stop = stop_on_signals()
    intake = Intake(services, settings)
    sweeper = Sweeper(services, intake, settings.max_transfers)

    def when_leading(step: Callable[[], None]) -> Callable[[], None]:
        return lambda: step() if sweeper.leads else None

    beat = services.timings.poll_seconds
    polling = repeat("poll", intake.step, beat, stop)
    loops = [
        polling,
        repeat("sweep", sweeper.step, beat, stop),
        repeat("library", when_leading(Librarian(services).step), beat, stop),
        repeat("repairs", when_leading(Repairs(services).step), beat, stop),
        repeat("preloads", when_leading(Preloader(services).step), beat / 2, stop),
        repeat("clean-up", when_leading(Janitor(services, settings).step), beat * 2, stop),
    ]
    metrics = MetricsPort(
        settings.metrics_bind, ClusterCollector(services), lambda: health.trouble(services, sweeper, loops)
    )
    repeat("metrics", metrics.step, beat, stop)
    stop.wait()

    # A page that is being claimed should reach the board, and a report in flight should end its turn.
    closing = threading.Thread(target=sweeper.close, daemon=True)
    closing.start()
    give_up_at = time.monotonic() + _STOP_SECONDS
    for thread in (polling, closing):
        thread.join(give_up_at - time.monotonic())
    services.counters.flush()
    # A normal exit would wait for every request to a hung lets.dj.
    os._exit(0)


if __name__ == "__main__":
    with running_as("poller"):
        main()
