"""`roadie serve`: the Falcon application, under gunicorn."""

import gc
import logging
import os
import resource
import socket
import sys
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import falcon
import structlog
from falcon import Request, Response
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from mediaserver.media import Media
from roadie.host.role import running_as
from roadie.services import Services
from roadie.settings.groups import ServerSettings, SettingsError, load
from roadie.settings.types import split_bind

log = structlog.get_logger()

_CORS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "Accept-Ranges, Content-Length, Content-Range, ETag",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "X-Content-Type-Options": "nosniff",
}

# A paused player holds a thread. They are made on demand, and cost little while they wait.
_THREADS = 512
_OPEN_FILES = 8192


class Cors:
    """On errors too, or a browser would hide their status from the party's page."""

    def process_response(self, req: Request, resp: Response, _resource: object, _succeeded: bool) -> None:
        resp.set_headers(_CORS)


def _on_unexpected_error(req: Request, resp: Response, error: Exception, _params: dict[str, Any]) -> None:
    """Falcon's own handler would log the query, and the token with it."""
    log.error("request failed", method=req.method, path=req.path, exc_info=error)
    raise falcon.HTTPInternalServerError


def create_app(services: Services, settings: ServerSettings) -> WSGIApplication:
    app = falcon.App(middleware=[Cors()])
    app.add_error_handler(Exception, _on_unexpected_error)
    media = Media(services, settings)
    app.add_route("/media/{external_id:path}", media)
    app.add_route("/healthz", media, suffix="health")
    if settings.console_password is None:
        return app

    from mediaserver.console.app import create_console

    # Two applications, so that `/media` runs none of the console's middleware, and the console allows no CORS.
    console = create_console(services, settings.console_password, settings.media_token)

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        chosen = console if environ["PATH_INFO"].startswith("/console") else app
        return chosen(environ, start_response)

    return dispatch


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
