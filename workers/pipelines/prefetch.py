"""Work that nobody has asked for: a song that a guest has previewed, or that their search surely names.

It is the song's own fetch in the lowest tier, so a guest's fetch joins it and keeps what it has done. The gate makes
it give way to everything else, and a source's pace keeps it from getting the party blocked.
"""

import secrets
import threading
import time
from contextlib import suppress
from typing import NoReturn

import structlog
from redis import RedisError

from roadie.base.files import MEGABYTE
from roadie.base.records import Record
from roadie.base.waiting import on_the_clock
from roadie.library.caches import Reason
from roadie.model import purposes
from roadie.model.failures import Failure
from roadie.model.jobs import Job
from roadie.model.recipes import source_of
from workers.attempt.attempt import Attempt
from workers.pipelines.fetch import made_ahead, make
from workers.pipelines.preview import stored_clip

log = structlog.get_logger()

_NEWEST_SEARCH = Record("roadie:prefetch:newest-search", str, seconds=60)
# A guest who is still typing has searched again by then.
_SETTLING_SECONDS = 1
_WORTH_SECONDS = {Reason.PREVIEWED: 600, Reason.GUESSED: 120}
# What a song is taken to cost until that is known.
_LEAST_BYTES = 2 * MEGABYTE


def note_search(attempt: Attempt) -> None:
    if _is_at_a_party(attempt):
        with suppress(RedisError):
            _NEWEST_SEARCH.write(attempt.services.redis, attempt.lease.token)


def after_sure_search(attempt: Attempt, external_id: str) -> None:
    def guess() -> None:
        with suppress(RedisError):
            if _NEWEST_SEARCH.read(attempt.services.redis) == attempt.lease.token:
                _submit(attempt, external_id, Reason.GUESSED)

    if _is_at_a_party(attempt):
        (timer := threading.Timer(on_the_clock(_SETTLING_SECONDS), guess)).daemon = True
        timer.start()


def after_preview(attempt: Attempt) -> None:
    if _is_at_a_party(attempt) and not _is_ready(attempt):
        with suppress(RedisError):
            _submit(attempt, attempt.lease.subject, Reason.PREVIEWED)


def prefetch(attempt: Attempt) -> NoReturn:
    """It ends in the cache, where a fetch that has joined it finds the song. It gets one try, and fails nobody."""
    try:
        if attempt.settings.prefetch_mb_per_hour and not attempt.lease.failures and not _is_ready(attempt):
            _make_ahead(attempt, _reason(attempt))
    except (Failure, OSError) as error:
        attempt.sleep(0)
        log.info("prefetch failed", reason=str(error))
    attempt.postpone()


def _is_at_a_party(attempt: Attempt) -> bool:
    return bool(attempt.settings.prefetch_mb_per_hour) and attempt.purpose.is_reported


def _is_ready(attempt: Attempt) -> bool:
    external_id = attempt.lease.subject
    return bool(made_ahead(attempt, external_id) or attempt.services.library.find(external_id))


def _submit(attempt: Attempt, external_id: str, reason: Reason) -> None:
    """The newest goes first, but every previewed song goes before any guessed one."""
    position = -time.time() if reason is Reason.PREVIEWED else 1 / time.time()
    job_id = f"{reason}-{secrets.token_hex(8)}"
    attempt.services.submit([Job(purposes.PREFETCH, external_id, position, job_id, _WORTH_SECONDS[reason])])


def _reason(attempt: Attempt) -> Reason:
    """An original that is made for another key has that key's reason."""
    works, source_id = attempt.despite_outages(attempt.services.board.overview).works, source_of(attempt.lease.subject)
    job_ids = (job_id for work in works if source_of(work.subject) == source_id for job_id in work.job_ids)
    return Reason.PREVIEWED if any(it.startswith(Reason.PREVIEWED) for it in job_ids) else Reason.GUESSED


def _make_ahead(attempt: Attempt, reason: Reason) -> None:
    """It pays from the hour's allowance before each large step. If it is dropped, it costs only what it had by then."""
    services, external_id = attempt.services, attempt.lease.subject
    most, spent, cost = attempt.settings.prefetch_mb_per_hour * MEGABYTE, services.prefetched.spent, 0
    entry: str | None = None

    def pay(size: int) -> None:
        nonlocal entry
        name, amount = f"{reason}:{external_id}", max(size, _LEAST_BYTES)
        if not (paid := attempt.despite_outages(lambda: spent.spend(name, amount, most=most, instead_of=entry))):
            attempt.postpone()
        entry = paid

    attempt.before_download = pay
    try:
        pay(0)
        if reason is Reason.GUESSED and not attempt.lease.is_only_for_other_work:
            attempt.shows_percent = False  # A guest's fetch may join it, and would take that for the song's.
            stored_clip(attempt, external_id)
            attempt.shows_percent = True
        with attempt.scratch_folder() as folder:
            track, song = make(attempt, external_id, folder)
            size, downloaded = song.stat().st_size, attempt.downloaded_bytes
            cost = size if size > 2 * downloaded else downloaded  # A converted file costs its size.
            attempt.confirm_lease()
            services.prefetched.put(track, song, most)
            services.counters.add("prefetches", reason=reason, result="made")
            with suppress(RedisError):
                services.prefetched.note_made(external_id, reason, cost)
    finally:
        cost = cost or attempt.downloaded_bytes
        services.counters.add("prefetch_bytes", cost, reason=reason, result="spent")
        with suppress(RedisError):
            spent.spend(f"{reason}:{external_id}", cost, instead_of=entry)
