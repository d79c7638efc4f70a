"""What every role's process does first and last."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from roadie.base import logs
from roadie.host.processes import share_one_heap
from roadie.settings.groups import LogSettings, SettingsError, load


@contextmanager
def running_as(role: str) -> Iterator[None]:
    """Set up logging, and turn a wrong setting into one line and an exit code that no supervisor retries."""
    share_one_heap()
    try:
        settings = load(LogSettings)
        logs.configure(role, as_json=settings.log_format == "json", level=settings.log_level)
        yield
    except SettingsError as error:
        print(logs.redact(f"roadie: {error}"), file=sys.stderr)
        sys.exit(os.EX_CONFIG)


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # Under nohup, hanging up must go on meaning nothing.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            # From a thread, as the interrupted code may hold the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
