"""Checks that every kind of job has a worker, and has each worker check itself."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from roadie.base.files import write_atomically
from roadie.library.storage import Storage
from roadie.model.failures import NEW_COOKIES, Failure
from roadie.model.jobs import Kind
from roadie.monitoring.checkups import Answer, Checkup, Checkups, Finding
from roadie.monitoring.workers import CHECK_IN_SECONDS, Worker
from roadie.monitoring.ytdlp_warnings import YtdlpWarning

_NO_ANSWER = Finding("fail", "It didn't answer in time.", "Read its log, and check that its mount isn't hanging.")


def judge_pools(workers: Sequence[Worker]) -> Iterator[Finding]:
    for kind in Kind:
        if slots := sum(worker.slots for worker in workers if worker.kind is kind):
            yield Finding("ok", f"The {kind} pool has {slots} {'slot' if slots == 1 else 'slots'}.")
        else:
            yield Finding("fail", f"There is no {kind} worker.", f"Start `roadie worker {kind}`, or `roadie up`.")


def judge_warnings(warnings: Sequence[YtdlpWarning], reported: Sequence[Finding]) -> list[Finding]:
    """None fails, since a warning outlasts its repair. Bad cookies are not reported a second time."""
    has_bad_cookies = any(finding.fix == NEW_COOKIES for finding in reported)
    return [
        Finding("warn", f"{it.message} ({it.seconds_ago // 60} min ago, on {it.host}: {it.detail})", it.remedy)
        for it in warnings
        if not (has_bad_cookies and it.remedy == NEW_COOKIES)
    ]


def ask_workers(
    checkups: Checkups, names: Sequence[str], storage: Storage | None, *, youtube: bool
) -> Iterator[tuple[str, Answer]]:
    """They all work on it at once."""
    checkup_id = secrets.token_hex(8)
    with _nonce(storage, checkup_id) as nonce_name:
        checkup = Checkup(checkup_id, nonce_name, youtube)
        checkups.ask(checkup, names)
        give_up_at = time.monotonic() + checkup.seconds + 2 * CHECK_IN_SECONDS
        try:
            for name in names:
                while not (answer := checkups.answer_of(checkup, name)) and time.monotonic() < give_up_at:
                    time.sleep(0.1)
                yield name, answer or Answer((_NO_ANSWER,))
        finally:
            checkups.withdraw(checkup, names)


@contextmanager
def _nonce(storage: Storage | None, checkup_id: str) -> Iterator[str | None]:
    if storage is None:
        yield None
        return
    path = storage.root / f".checkup-{checkup_id}"
    try:
        write_atomically(path, checkup_id.encode())
    except OSError as error:
        raise Failure.of_disk(error) from None
    try:
        yield path.name
    finally:
        path.unlink(missing_ok=True)
