"""Numbers and causes as the owner reads them."""

import math
import time
import zlib
from collections.abc import Callable

from roadie.base.text import clock, counted, span
from roadie.model.failures import POLICIES, Cause
from roadie.model.links import Link

_TINTS = 6


def size(size_bytes: int) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9)):
        if size_bytes >= scale:
            return f"{size_bytes / scale:.1f} {unit}"
    return f"{math.ceil(size_bytes / 1e6)} MB"


def ago(seconds: float) -> str:
    return "just now" if seconds < 60 else f"{span(seconds)} ago"


def since(moment: float) -> str:
    return ago(time.time() - moment)


def remedy(cause: Cause) -> str:
    return POLICIES[cause].remedy


def tint(external_id: str) -> int:
    """Which colour stands in for a song's missing thumbnail."""
    return zlib.crc32(external_id.encode()) % _TINTS


def watch_url(video_id: str) -> str:
    return Link("video", video_id).url


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (counted, size, clock, span, ago, since, remedy, tint, watch_url)
}
