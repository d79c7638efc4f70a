"""How long to wait before trying again."""

import random
from collections.abc import Mapping
from contextlib import suppress

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry


def backoff(failures: int, *, first: float, longest: float) -> float:
    """A wait that doubles with each failure, jittered so that machines don't retry in step."""
    return min(first * 2.0 ** min(failures - 1, 32), longest) * random.uniform(0.75, 1.25)


def retry_after(headers: Mapping[str, str], *, longest: float) -> float:
    """The seconds that a server asks for, or 0."""
    with suppress(InvalidHeader):
        return min(Retry().parse_retry_after(headers.get("Retry-After", "")), longest)
    return 0
