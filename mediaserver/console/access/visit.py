"""A request to the console, and the guard that it passes: the session, the CSRF check, the browser's restrictions."""

import hmac
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import falcon
from falcon import Request, Response
from redis import RedisError

from mediaserver.console.access.sessions import Session, Sessions
from roadie.preloads.lists import MAX_BYTES
from roadie.settings.types import is_loopback

_SMALL_FORM_BYTES = 16_000

SESSION_COOKIE = "roadie_session"
BROWSER_COOKIE = "roadie_browser"

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto")

_OPEN_PATHS = ("/console", "/console/login")
# A tab from before the last sign-in has another session's token.
_FROM_ANY_TAB = ("/console/login", "/console/logout")
_FORM_BYTES = {"/console/add": MAX_BYTES + _SMALL_FORM_BYTES}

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


@dataclass(frozen=True)
class Form:
    fields: dict[str, str]
    upload: tuple[str, bytes] | None = None  # The file's name and contents.

    def text(self, name: str) -> str:
        return self.fields.get(name, "")


def _read_form(req: Request, max_bytes: int) -> Form:
    """A body past the limit is refused before any of it is read."""
    if req.content_length is None:
        raise falcon.HTTPLengthRequired(description="The form came without a Content-Length.")
    if req.content_length > max_bytes:
        limit = f"{max_bytes // 1_000_000} MB" if max_bytes >= 1_000_000 else f"{max_bytes // 1000} kB"
        raise falcon.HTTPContentTooLarge(description=f"That is too much to send at once: the limit is {limit}.")
    body = _whole_body(req)
    if (req.content_type or "").startswith(falcon.MEDIA_MULTIPART):
        return _read_parts(body, req.content_type)
    return Form(dict(parse_qsl(body.decode(errors="replace"))))


def _whole_body(req: Request) -> bytes:
    with suppress(OSError):
        if len(body := req.bounded_stream.read()) == req.content_length:
            return body
    raise falcon.HTTPBadRequest(title="The form did not arrive whole", description="Nothing was changed.")


def _read_parts(body: bytes, content_type: str | None) -> Form:
    parser = falcon.media.MultipartFormHandler()
    parser.parse_options.max_body_part_buffer_size = len(body)
    fields, upload = {}, None
    for part in parser.deserialize(BytesIO(body), content_type, len(body)):
        if part.filename:
            upload = (part.filename, part.data)
        elif part.name:
            fields[part.name] = part.data.decode(errors="replace")
    return Form(fields, upload)


class Visit(Request):
    session: Session | None = None
    form: Form

    def text(self, name: str) -> str:
        return self.get_param(name) or ""

    def cookie(self, name: str) -> str:
        return self.cookies.get(name, "")

    @property
    def is_from_script(self) -> bool:
        return self.accept == "application/json"

    @property
    def is_plain_loopback(self) -> bool:
        """Whether the browser's address bar shows http:// and this machine."""
        if any(map(self.get_header, _PROXY_HEADERS)):
            return False
        # A proxy may rewrite Host and add nothing, but a form's Origin is the browser's own.
        try:
            address = urlsplit(self.get_header("Origin") or f"{self.scheme}://{self.netloc}")
        except ValueError:
            return False
        return address.scheme == "http" and is_loopback(address.hostname or "")


def set_cookie(req: Visit, resp: Response, name: str, value: str, seconds: int) -> None:
    # Without a path, the browser keeps it to the console's folder, wherever a proxy has put that.
    # Lax, so that the link on lets.dj arrives signed in.
    secure = not req.is_plain_loopback
    resp.set_cookie(name, value, max_age=seconds, secure=secure, http_only=True, same_site="Lax")


@dataclass
class Guard:
    """A route needs a session unless it is listed as open, so a new one is safe by default."""

    sessions: Sessions

    def process_resource(self, req: Visit, resp: Response, _resource: object, _params: dict[str, Any]) -> None:
        """Falcon skips this for static files, so the page that says Redis is down still has its styles."""
        try:
            req.session = self.sessions.resume(req.cookie(SESSION_COOKIE))
        except RedisError:
            if req.path == "/console/logout" and not _is_foreign(req):
                return  # A browser can be signed out without Redis.
            raise
        if req.path not in _OPEN_PATHS and not (req.session and req.session.is_signed_in):
            if req.is_from_script:
                raise falcon.HTTPForbidden(description="You are signed out. Reload the page to sign in.")
            raise falcon.HTTPSeeOther(_way_in(req))
        if req.method not in ("GET", "HEAD"):
            req.form = _read_form(req, _FORM_BYTES.get(req.path, _SMALL_FORM_BYTES))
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
