"""`roadie poller`."""

import os
from collections.abc import Callable

from poller.intake import Intake
from poller.lead import RENEWALS_PER_LEASE, Lead
from poller.loops import finish_briefly, repeat
from poller.metrics.gauges import ClusterCollector
from poller.metrics.server import MetricsPort, trouble
from poller.sweep import Sweeper
from poller.upkeep.chores import Archiving, Scanning
from poller.upkeep.notifications import Notifier, Outbox
from poller.upkeep.playback import PlaybackProbe
from poller.upkeep.preloads import Preloading
from poller.upkeep.removals import Cleanup, Removing
from poller.upkeep.repairs import Repairs
from poller.upkeep.sync import LibrarySync
from roadie.base.waiting import on_the_clock
from roadie.host.role import running_as, stop_on_signals
from roadie.notifications import load_recipients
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

    def unless_another_leads(step: Callable[[], None]) -> Callable[[], None]:
        """These do no harm twice, and must also run on a disk that is too full for a claim."""
        return lambda: None if lead.stands_by else step()

    beat = services.timings.poll_seconds
    polling = repeat("poll", intake.step, beat, stop)
    leading = repeat("lead", keep_lead, services.timings.lease_seconds / RENEWALS_PER_LEASE, stop)
    loops = [
        polling,
        leading,
        repeat("sweep", sweeper.step, beat, stop),
        repeat("library", unless_another_leads(LibrarySync(services).step), beat, stop),
        repeat("repairs", unless_another_leads(Repairs(services, settings).step), beat, stop),
        repeat("removals", unless_another_leads(Removing(services).step), beat, stop),
        repeat("clean-up", unless_another_leads(Cleanup(services, settings).step), beat * 2, stop),
        repeat("collection", unless_another_leads(Scanning(services).step), beat * 2, stop),
        repeat("preloads", Preloading(services, lead).step, beat / 2, stop),
        repeat("history", Archiving(services, lead).step, beat * 2, stop),
    ]
    probe = PlaybackProbe(services)
    loops.append(repeat("playback", unless_another_leads(probe.step), beat, stop))
    if outboxes:
        notifier, between_looks = Notifier(services, probe, outboxes), on_the_clock(5)
        loops.append(repeat("troubles", unless_another_leads(notifier.watch_troubles), between_looks, stop))
        loops.append(repeat("finished lists", unless_another_leads(notifier.watch_lists), between_looks, stop))
        loops += [repeat("notifications", outbox.step, beat, stop) for outbox in outboxes]
    metrics = MetricsPort(settings.metrics_bind, ClusterCollector(services), lambda: trouble(services, sweeper, loops))
    repeat("metrics", metrics.step, beat, stop)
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
