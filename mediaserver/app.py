"""The Falcon application."""

from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import falcon
import structlog
from falcon import Request, Response

from mediaserver.media import Media, require_mounted
from roadie.services import Services
from roadie.settings.groups import ServerSettings

log = structlog.get_logger()

_CORS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "Accept-Ranges, Content-Length, Content-Range, ETag",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "X-Content-Type-Options": "nosniff",
}


class Cors:
    """On errors too, or a browser would hide their status from the party's page."""

    def process_response(self, req: Request, resp: Response, _resource: object, _succeeded: bool) -> None:
        resp.set_headers(_CORS)


class Health:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Request, resp: Response) -> None:
        require_mounted(self._services)
        resp.media = {"ok": True}


def _on_unexpected_error(req: Request, resp: Response, error: Exception, _params: dict[str, Any]) -> None:
    """Falcon's own handler would log the query, and the token with it."""
    log.error("request failed", method=req.method, path=req.path, exc_info=error)
    raise falcon.HTTPInternalServerError


def create_app(services: Services, settings: ServerSettings) -> WSGIApplication:
    app = falcon.App(middleware=[Cors()])
    app.add_error_handler(Exception, _on_unexpected_error)
    app.add_route("/media/{external_id:path}", Media(services, settings))
    app.add_route("/healthz", Health(services))
    if settings.console_password is None:
        return app

    from mediaserver.console.app import create_console

    return _with_console(app, create_console(services, settings.console_password, settings.media_token))


def _with_console(media: WSGIApplication, console: WSGIApplication) -> WSGIApplication:
    """Two applications, so that `/media` runs none of the console's middleware, and the console allows no CORS."""

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        chosen = console if environ["PATH_INFO"].startswith("/console") else media
        return chosen(environ, start_response)

    return dispatch
