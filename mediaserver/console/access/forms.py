"""Reads a posted form, up to a limit."""

from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from urllib.parse import parse_qsl

import falcon
from falcon import Request

SMALL_FORM_BYTES = 16_000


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
