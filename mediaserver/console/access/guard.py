"""What every request to the console passes: the session, the CSRF check and the browser's restrictions."""

import hmac
from typing import Any
from urllib.parse import urlencode

import falcon
from falcon import Response
from redis import RedisError

from mediaserver.console.access.sessions import Sessions
from mediaserver.console.access.visit import SESSION_COOKIE, SMALL_FORM_BYTES, Visit, read_form
from roadie.preloads.lists import MAX_BYTES

_OPEN_PATHS = ("/console", "/console/login")
# A tab from before the last sign-in has another session's token.
_FROM_ANY_TAB = ("/console/login", "/console/logout")
_FORM_BYTES = {"/console/add": MAX_BYTES + SMALL_FORM_BYTES}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; media-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self' https://*.ytimg.com"
)
_LOOPBACK_IMAGES = " http://127.0.0.1:*"
_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not no-referrer, under which a form's Origin is "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}


class Guard:
    """A route needs a session unless it is listed as open, so a new one is safe by default."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    def process_resource(self, req: Visit, resp: Response, _resource: object, _params: dict[str, Any]) -> None:
        """Falcon skips this for static files, so the page that says Redis is down still has its styles."""
        try:
            req.session = self._sessions.resume(req.cookie(SESSION_COOKIE))
        except RedisError:
            if req.path == "/console/logout" and not _is_foreign(req):
                return  # A browser can be signed out without Redis.
            raise
        if req.path not in _OPEN_PATHS and not (req.session and req.session.is_signed_in):
            if req.is_from_script:
                raise falcon.HTTPForbidden(description="You are signed out. Reload the page to sign in.")
            raise falcon.HTTPSeeOther(_way_in(req))
        if req.method not in ("GET", "HEAD"):
            req.form = read_form(req, _FORM_BYTES.get(req.path, SMALL_FORM_BYTES))
            _require_own_form(req)

    def process_response(self, req: Visit, resp: Response, resource: object, _succeeded: bool) -> None:
        resp.set_headers(_HEADERS)
        resp.set_header("Content-Security-Policy", _POLICY + (_LOOPBACK_IMAGES if req.is_plain_loopback else ""))
        if not resp.get_header("Cache-Control"):
            resp.set_header("Cache-Control", "no-store" if resource else "no-cache")


def _way_in(req: Visit) -> str:
    """The login, and from there the page that was asked for, or the one that the form was on."""
    if req.path == "/console/logout":
        return "login"
    if req.method in ("GET", "HEAD"):
        query = {"next": req.relative_uri.partition("/console/")[2]}
    else:
        path, mark, parameters = (req.referer or "").partition("?")
        query = {"next": path.rpartition("/")[2] + mark + parameters, "unsent": "1"}
    return f"login?{urlencode(query)}" if any(query.values()) else "login"


def _require_own_form(req: Visit) -> None:
    if req.session is None:
        raise falcon.HTTPForbidden(
            title="The form came without its cookie",
            description="Open the console again. It needs cookies, and an https:// address unless it is on localhost.",
        )
    if req.path in _FROM_ANY_TAB and req.get_header("Sec-Fetch-Site") == "same-origin":
        return
    if _is_foreign(req) or not hmac.compare_digest(req.form.text("csrf").encode(), req.session.csrf_token.encode()):
        raise falcon.HTTPForbidden(
            title="This form is out of date", description="Nothing was changed. Reload its page and try again."
        )


def _is_foreign(req: Visit) -> bool:
    """A neighbouring subdomain can plant a cookie whose token it knows, but can't hide where its form came from."""
    return req.get_header("Sec-Fetch-Site") in ("cross-site", "same-site")
