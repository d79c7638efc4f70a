"""`roadie poller`."""

import os
import sys
import threading
from collections.abc import Callable

from poller.intake import Intake
from poller.lead import RENEWALS_PER_LEASE, Lead
from poller.loops import finish_briefly, repeat
from poller.metrics.gauges import ClusterCollector
from poller.metrics.server import MetricsPort, trouble
from poller.sweep import Sweeper
from poller.upkeep import chores, notifications, preloads, removals, repairs, sync, vigil
from roadie.base.waiting import on_the_clock
from roadie.host.role import running_as, stop_on_signals
from roadie.notifications import PULSE, PULSE_SECONDS, Outbox, load_recipients
from roadie.services import Services
from roadie.settings.groups import PollerSettings, load


def main() -> None:
    settings = load(PollerSettings)
    services = Services()
    services.require("letsdj", "storage")
    outboxes = [Outbox(recipient) for recipient in load_recipients()]
    stop = stop_on_signals()
    intake = Intake(services, settings)
    lead = Lead(services.storage, "poller", services.timings.lease_seconds)
    sweeper = Sweeper(services, intake, lead, settings)

    def keep_lead() -> None:
        if not lead.renew():
            lead.leave()

    def upkeep(duty: str, step: Callable[[], None], seconds: float) -> threading.Thread:
        """Runs unless another leads. These do no harm twice, and must also run on a disk too full for a claim."""
        return repeat(duty, lambda: None if lead.stands_by else step(), seconds, stop)

    beat = services.timings.poll_seconds
    polling = repeat("poll", intake.step, beat, stop)
    leading = repeat("lead", keep_lead, services.timings.lease_seconds / RENEWALS_PER_LEASE, stop)
    loops = [
        polling,
        leading,
        repeat("pulse", lambda: services.redis.incr(PULSE), on_the_clock(PULSE_SECONDS), stop),
        repeat("sweep", sweeper.step, beat, stop),
        upkeep("library", sync.LibrarySync(services).step, beat),
        upkeep("repairs", repairs.Repairs(services, settings).step, beat),
        upkeep("removals", removals.Removing(services).step, beat),
        upkeep("clean-up", removals.Cleanup(services, settings).step, beat * 2),
        upkeep("collection", chores.Scanning(services).step, beat * 2),
        repeat("preloads", preloads.Preloading(services, lead).step, beat / 2, stop),
        repeat("history", chores.Archiving(services, lead).step, beat * 2, stop),
    ]
    probe = notifications.PlaybackProbe(services)
    loops.append(upkeep("playback", probe.step, beat))
    if outboxes:
        notifier, between_looks = notifications.Notifier(services, probe, outboxes), on_the_clock(5)
        loops.append(upkeep("troubles", notifier.watch_troubles, between_looks))
        loops.append(upkeep("finished lists", notifier.watch_lists, between_looks))
        loops += [repeat("notifications", outbox.step, beat, stop) for outbox in outboxes]
    if "--stay-awake" in sys.argv:
        repeat("vigil", vigil.Vigil(services).step, on_the_clock(10), stop)
    metrics = MetricsPort(settings.metrics_bind, ClusterCollector(services), lambda: trouble(services, sweeper, loops))
    repeat("metrics", metrics.serve, beat, stop)
    stop.wait()

    def close() -> None:
        leading.join()
        lead.leave()
        # A page that is being claimed should reach the board, and a report in flight should end its turn.
        polling.join()
        sweeper.close()

    finish_briefly(close)
    services.counters.flush()
    # A normal exit would wait for every request to a hung lets.dj.
    os._exit(0)


if __name__ == "__main__":
    with running_as("poller"):
        main()
