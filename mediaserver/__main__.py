"""`roadie serve`: the application under gunicorn."""

import gc
import logging
import os
import resource
import socket
import sys
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from mediaserver.app import create_app
from roadie.host.role import running_as
from roadie.services import Services
from roadie.settings.groups import ServerSettings, SettingsError, load
from roadie.settings.types import split_bind

# A paused player holds a thread. They are made on demand, and cost little while they wait.
_THREADS = 512
_OPEN_FILES = 8192


class QuietLogger(Logger):  # type: ignore[misc]
    """Sends gunicorn's messages through our log, which takes out the tokens."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True
        self.error_log.setLevel(logging.WARNING)

    def exception(self, msg: str, *args: Any, **kwargs: Any) -> None:
        # Dropping an idle player is routine.
        if not isinstance(sys.exception(), TimeoutError):
            super().exception(msg, *args, **kwargs)


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, services: Services, settings: ServerSettings) -> None:
        self._services = services
        self._settings = settings
        self._listener = _listen(settings).detach()
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self._listener}",
            "workers": self._settings.serve_processes,
            "worker_class": "gthread",
            "threads": _THREADS,
            "worker_connections": 2 * _THREADS,
            # Longer than a proxy keeps its own idle connections, so that it never reuses one as we close it.
            "keepalive": 130,
            # A player resumes where it was cut off, so there is nothing to wait for.
            "graceful_timeout": 1,
            "preload_app": True,
            "logger_class": QuietLogger,
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        app = create_app(self._services, self._settings)
        idle_seconds = self._settings.serve_idle_seconds
        gc.freeze()

        def application(environ: dict[str, Any], start_response: Any) -> Any:
            # Frees the thread of a player that went away without closing its connection.
            environ["gunicorn.socket"].settimeout(idle_seconds)
            return app(environ, start_response)

        return application


def _listen(settings: ServerSettings) -> socket.socket:
    host, port = split_bind(settings.bind)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise SettingsError(f"ROADIE_BIND is wrong: can't listen on {settings.bind} ({reason})") from None


def main() -> None:
    settings = load(ServerSettings)
    services = Services()
    services.require("storage")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    Server(services, settings).run()


if __name__ == "__main__":
    with running_as("serve"):
        main()
