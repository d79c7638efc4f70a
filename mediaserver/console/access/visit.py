"""A request to the console, with its form and what the guard learnt about it."""

from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from urllib.parse import parse_qsl, urlsplit

import falcon
from falcon import Request, Response

from mediaserver.console.access.sessions import Session
from roadie.settings.types import is_loopback

SMALL_FORM_BYTES = 16_000

SESSION_COOKIE = "roadie_session"
BROWSER_COOKIE = "roadie_browser"

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto")


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes


@dataclass(frozen=True)
class Form:
    fields: dict[str, str]
    upload: Upload | None = None

    def text(self, name: str) -> str:
        return self.fields.get(name, "")


def read_form(req: Request, max_bytes: int) -> Form:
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
            upload = Upload(part.filename, part.data)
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
