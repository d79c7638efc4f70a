"""Which bytes a request asks for, by RFC 9110."""

import re
from dataclasses import dataclass

_ONE_RANGE = re.compile(r"bytes=[ \t,]*([0-9]{0,4000})-([0-9]{0,4000})[ \t,]*", re.IGNORECASE)
_TAG = re.compile(r'(W/)?("[^"]*")')


@dataclass(frozen=True)
class Span:
    start: int
    length: int


class Unsatisfiable(Exception):
    pass


def choose_span(header: str, size: int) -> Span | None:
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
        raise Unsatisfiable
    return Span(start, end - start)


def lists_etag(header: str, etag: str, *, weak_counts: bool) -> bool:
    """For If-Match and If-None-Match."""
    return header.strip() == "*" or any(tag == etag and (weak_counts or not weak) for weak, tag in _TAG.findall(header))
