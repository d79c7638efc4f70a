"""The Falcon application."""

from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import falcon
import structlog
from falcon import Request, Response

from mediaserver.media import Media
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
