"""Has each worker check itself."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from roadie.base.files import write_atomically
from roadie.library.storage import Storage
from roadie.monitoring.checkups import Answer, Checkup, Checkups
from roadie.monitoring.troubles import Finding
from roadie.monitoring.workers import CHECK_IN_SECONDS

_NO_ANSWER = Finding("fail", "It didn't answer in time.", "Read its log, and check that its mount isn't hanging.")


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
    write_atomically(path, checkup_id.encode())
    try:
        yield path.name
    finally:
        path.unlink(missing_ok=True)
