"""Reads a posted form, up to a limit."""

from dataclasses import dataclass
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
    if not (req.content_type or "").startswith(falcon.MEDIA_MULTIPART):
        return Form(dict(parse_qsl(req.bounded_stream.read().decode(errors="replace"))))
    fields, upload = {}, None
    for part in req.get_media():
        if part.filename:
            upload = Upload(part.filename, part.data)
        else:
            fields[part.name] = part.data.decode(errors="replace")
    return Form(fields, upload)
