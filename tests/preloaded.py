"""What `tests.forked` has loaded before it forks."""

import importlib
import sys

for name in ("poller.__main__", "workers.__main__", "mediaserver.__main__", "celery.apps.worker", "tests.forked"):
    importlib.import_module(name)
    if name.endswith("__main__"):
        del sys.modules[name]  # Or runpy would warn that it has run before.
