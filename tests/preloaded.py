"""What `tests.forked` has loaded before it forks."""

import importlib
import sys

for name in (
    "celery.apps.worker",
    *(f"celery.app.{part}" for part in ("amqp", "builtins", "control", "events", "log", "trace")),
    *(f"celery.worker.{part}" for part in ("autoscale", "components", "control", "loops", "strategy")),
    *("celery.backends.base", "celery.events.dispatcher", "celery.fixups.django", "celery.loaders.app"),
    "mediaserver.console.app",
    "workers.celery",
    "kombu.transport.redis",
    "workers.sources.youtube.ytdlp",
    "tests.forked",
):
    importlib.import_module(name)
for name in ("poller.__main__", "poller.forum.__main__", "workers.__main__", "mediaserver.__main__"):
    importlib.import_module(name)
    del sys.modules[name]  # Or runpy would warn that it has run before.
