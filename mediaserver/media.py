"""`/media/<externalId>` and `/healthz`. They need only the disk, so playback goes on while Redis is away."""

import hmac
import io
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import falcon
from falcon import Request, Response

from roadie.base.files import open_fresh
from roadie.base.waiting import on_the_clock
from roadie.model.failures import Cause, Failure
from roadie.model.tracks import is_external_id
from roadie.monitoring.playback import PROBE_ID
from roadie.services import Services
from roadie.settings.groups import ServerSettings

T = TypeVar("T")

# A song is worth waiting for while a disk wakes up. A check wants its answer sooner.
_WAKING_SECONDS, _CHECK_SECONDS = 15, 3
_DISK_THREADS = ThreadPoolExecutor(32)
# Browsers and checks ask for a few bytes, to see whether ranges work.
_GLANCE_BYTES = 4096
# How an MP4 file begins.
_PROBE = b"\0\0\0\x10ftypisom\0\0\0\0"

_ONE_RANGE = re.compile(r"bytes=[ \t,]*([0-9]{0,4000})-([0-9]{0,4000})[ \t,]*", re.IGNORECASE)
_TAG = re.compile(r'(W/)?("[^"]*")')


def choose_span(header: str, size: int) -> range | None:
    """None means the whole file, which is also the answer to a malformed header or several ranges."""
    if not (match := _ONE_RANGE.fullmatch(header)):
        return None
    first, last = match.groups()
    if first:
        if last and int(last) < int(first):
            return None
        start, end = int(first), min(int(last) + 1, size) if last else size
    elif last:
        start, end = max(size - int(last), 0), size
    else:
        return None
    if start >= end:
        raise falcon.HTTPRangeNotSatisfiable(size)
    return range(start, end)


def lists_etag(header: str, etag: str, *, weak_counts: bool) -> bool:
    """For If-Match and If-None-Match."""
    return header.strip() == "*" or any(tag == etag and (weak_counts or not weak) for weak, tag in _TAG.findall(header))


class _CountedFile(io.FileIO):
    """Counts what was really sent, since a player abandons most of its open ranges."""

    _on_sent: Callable[[int], None] | None = None

    def send_from(self, start: int, on_sent: Callable[[int], None]) -> None:
        self.seek(start)
        self._start, self._on_sent = start, on_sent

    def seek(self, position: int, whence: int = os.SEEK_SET, /) -> int:
        # However socket.sendfile ends, it seeks to the first byte that it didn't send.
        if self._on_sent and position > self._start:
            self._on_sent(position - self._start)
            self._start = position
        return super().seek(position, whence)


class Media:
    def __init__(self, services: Services, settings: ServerSettings) -> None:
        self._services = services
        self._token = settings.media_token.get_secret_value().encode()

    def on_get(self, req: Request, resp: Response, external_id: str) -> None:
        if not hmac.compare_digest((req.get_param("t") or "").encode(), self._token):
            raise falcon.HTTPForbidden(description="The media token is wrong or missing.")
        if external_id == PROBE_ID:
            _send_probe(self._services, req, resp)
        else:
            send_media(self._services, req, resp, external_id)

    on_head = on_get

    def on_options(self, req: Request, resp: Response, external_id: str) -> None:
        resp.status = falcon.HTTP_204
        resp.set_headers(
            {
                "Access-Control-Allow-Methods": "GET, HEAD, OPTIONS",
                "Access-Control-Allow-Headers": "Range, If-Range, If-Match, If-None-Match, *",
                # The party's page is public, and this server is often on a home network.
                "Access-Control-Allow-Private-Network": "true",
                "Access-Control-Max-Age": "86400",
            }
        )

    def on_get_health(self, req: Request, resp: Response) -> None:
        _require_mounted(self._services)
        resp.media = {"ok": True}


def send_media(services: Services, req: Request, resp: Response, external_id: str, *, by_owner: bool = False) -> None:
    """The song, or with `preview=1` its preview. The caller has checked who is asking."""
    if not is_external_id(external_id):
        raise falcon.HTTPNotFound
    is_preview = req.get_param("preview") == "1"
    if not is_preview:
        services.index.note_request(external_id)
    path = services.previews.path(external_id) if is_preview else services.library.media_path(external_id)
    file = _in_time(lambda: _open(services, path), on_the_clock(_WAKING_SECONDS))
    try:
        status = os.fstat(file.fileno())
        span = _describe(req, resp, status.st_size, status.st_mtime_ns)
        if span is not None and req.method == "GET":
            # gunicorn passes a real file to sendfile, from its position and for Content-Length bytes.
            kind = "preview" if is_preview else "song"
            file.send_from(span.start, lambda sent: services.counters.add("served_bytes", sent, kind=kind))
            resp.stream = file
            (services.previews.last_used if is_preview else services.last_used).note(external_id)
            if not is_preview and span.start == 0 and len(span) > _GLANCE_BYTES:
                services.events.note_start(external_id, by_owner=by_owner)
    finally:
        if resp.stream is None:
            file.close()


def _send_probe(services: Services, req: Request, resp: Response) -> None:
    """For the poller's check that guests can play. It needs the disk but no song, and counts as no play."""
    _require_mounted(services)
    if span := _describe(req, resp, len(_PROBE), 0):
        resp.data = _PROBE[span.start : span.stop]
    resp.set_header("Cache-Control", "no-store")


def _require_mounted(services: Services) -> None:
    _in_time(services.storage.require_mounted, _CHECK_SECONDS)


def _open(services: Services, path: Path) -> _CountedFile:
    try:
        return _CountedFile(open_fresh(path))
    except OSError as error:
        services.storage.require_mounted()
        if isinstance(error, FileNotFoundError):
            raise falcon.HTTPNotFound from None
        failure = Failure.of(error)
        raise (failure if failure.policy.tries > 1 else error) from None


def _in_time(use_disk: Callable[[], T], seconds: float) -> T:
    """In another thread, since a call to a share that is away returns only when the share does."""
    answer = _DISK_THREADS.submit(use_disk)
    try:
        return answer.result(seconds)
    except (TimeoutError, Failure) as error:
        answer.cancel()
        failure = error if isinstance(error, Failure) else Failure(Cause.STORAGE_SILENT)
        raise falcon.HTTPServiceUnavailable(description=failure.message) from None


def _describe(req: Request, resp: Response, size: int, changed_ns: int) -> range | None:
    """Set the status and headers, and return the bytes that the body holds."""
    # Not the inode, which differs between the machines that serve one disk.
    etag = f'"{changed_ns:x}-{size:x}"'
    resp.set_headers({"ETag": etag, "Accept-Ranges": "bytes"})
    if not lists_etag(req.env.get("HTTP_IF_MATCH", "*"), etag, weak_counts=False):
        raise falcon.HTTPPreconditionFailed
    asks_for_range = req.method == "GET" and req.env.get("HTTP_IF_RANGE", etag) == etag
    is_cached = lists_etag(req.env.get("HTTP_IF_NONE_MATCH", ""), etag, weak_counts=True)
    span = choose_span(req.env.get("HTTP_RANGE", ""), size) if asks_for_range and not is_cached else None
    # A song can be made again, so a browser must ask before it plays its copy.
    resp.set_header("Cache-Control", "private, no-cache")
    if is_cached:
        resp.status = falcon.HTTP_304
        return None
    if span:
        resp.status = falcon.HTTP_206
        resp.content_range = (span.start, span.stop - 1, size)
    span = span or range(size)
    resp.content_type, resp.content_length = "video/mp4", len(span)
    return span
