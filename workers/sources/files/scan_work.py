"""Has the owner's folders read."""

from functools import partial

import structlog

from roadie.base.connection import redis_time
from roadie.base.files import MEGABYTE
from roadie.library.collection import ScanReport
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome
from workers.attempt.attempt import Attempt, Elsewhere
from workers.sources.files.disks import look_at_disks
from workers.sources.files.scan import scan_folders

log = structlog.get_logger()

_SONGS_THAT_SWELL_A_RUNNER = 5000


def scan(attempt: Attempt) -> Outcome:
    services, folders = attempt.services, attempt.settings.collection
    if not folders:
        raise Elsewhere(
            Failure(Cause.FILE_MISSING, "No fetch worker sees the collection's songs. Are its folders mounted?")
        )
    attempt.wait_for_processor()
    max_bytes = attempt.settings.max_song_mb * MEGABYTE
    services.storage.require_mounted()
    address, id_list = services.machine.redis_address, services.storage.file_ids
    report = attempt.runner.call(scan_folders, folders, address, id_list, max_bytes)
    attempt.despite_outages(partial(look_at_disks, services.collection, folders))
    if isinstance(report, Failure):
        raise Elsewhere(report)
    if report.added or report.removed or report.troubles:
        counts = {"songs": report.songs, "added": report.added, "removed": report.removed}
        log.info("collection read", **counts, skipped=len(report.skipped), trouble=" ".join(report.troubles))
    if report.songs > _SONGS_THAT_SWELL_A_RUNNER:
        attempt.runner.close()  # Python would keep the memory. The slot starts another.
    return Outcome("done")


def end_failed_scan(attempt: Attempt, failure: Failure) -> Outcome:
    """Its trouble goes in its report, where the poller and `roadie collection scan` look."""
    log.warning("the collection can't be read", reason=str(failure))
    services = attempt.services

    def note() -> None:
        songs, now = services.collection.count(), redis_time(services.redis)
        services.collection.note_report(ScanReport(started_at=now, songs=songs, troubles=[str(failure)]))

    attempt.despite_outages(note)
    return Outcome("done")
