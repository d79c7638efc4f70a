"""Reads a stream in the ranges that YouTube wants, and asks for each shortly before the one ahead of it ends.

yt-dlp asks only afterwards, which leaves the link idle for a round trip. It sees one long response instead, and still
does the writing, resuming and rate limiting.
"""

import random
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from http import HTTPStatus

from yt_dlp.networking import Request, Response
from yt_dlp.networking.exceptions import TransportError
from yt_dlp.utils import parse_http_range

# Enough for a new connection's round trips. For that long two ranges share the link.
_AHEAD_SECONDS = 0.2


def open_in_ranges(urlopen: Callable[[Request], Response], request: Request, range_bytes: int) -> Response:
    """From the request's first byte to the stream's end."""

    def open_at(start: int) -> Response:
        part = request.copy()
        # Of varying sizes, as yt-dlp's own are.
        part.headers["Range"] = f"bytes={start}-{start + random.randint(range_bytes * 19 // 20, range_bytes) - 1}"
        return urlopen(part)

    first = open_at(parse_http_range(request.headers.get("Range"))[0] or 0)
    start, last, size = _range_of(first)
    if start is None or last is None or size is None:
        return first  # The server ignores ranges, which yt-dlp knows how to handle.
    headers = {"Content-Length": str(size - start), "Content-Range": f"bytes {start}-{size - 1}/{size}"}
    return Response(_Ranges(open_at, first, start, last, size), first.url, headers, HTTPStatus.PARTIAL_CONTENT)


class _Ranges:
    """Whatever `read` raises, yt-dlp takes for a dropped connection, and asks again from the bytes that it has."""

    def __init__(self, open_at: Callable[[int], Response], first: Response, start: int, last: int, size: int) -> None:
        self._open_at = open_at
        self._current, self._position, self._last, self._size = first, start, last, size
        self._next: Future[Response] | None = None
        self._start, self._started_at = start, time.monotonic()
        self.closed = False

    def read(self, most: int) -> bytes:
        if not self._next and self._last + 1 < self._size and self._is_nearly_through():
            background = ThreadPoolExecutor(1)
            self._next = background.submit(self._open_at, self._last + 1)
            background.shutdown(wait=False)
        if self._next and self._position > self._last:
            self._move_on(self._next.result())
        block: bytes = self._current.read(most)
        self._position += len(block)
        return block

    def close(self) -> None:
        self.closed = True
        self._current.close()
        if self._next:
            self._next.add_done_callback(lambda opened: opened.exception() or opened.result().close())

    def _is_nearly_through(self) -> bool:
        # The first blocks come out of a buffer, and say nothing of the link.
        rate = (self._position - self._start) / max(time.monotonic() - self._started_at, 0.1)
        return self._last - self._position < rate * _AHEAD_SECONDS

    def _move_on(self, response: Response) -> None:
        self._current.close()
        self._current, self._next = response, None
        start, last, size = _range_of(response)
        if last is None or (start, size) != (self._position, self._size):
            raise TransportError("the answer is not the range that was asked for")
        self._last = last


def _range_of(response: Response) -> tuple[int | None, int | None, int | None]:
    """Its first and last byte, and the stream's size."""
    start, last, size = parse_http_range(response.headers.get("Content-Range"))
    return start, last, size
