"""One page of a long list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

PAGE_SIZE = 50


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    last: int
    total: int


def page_of(rows: Sequence[T], wanted: int | None) -> Page[T]:
    """A page past the end gives the last, since the list may have shrunk."""
    last = max(math.ceil(len(rows) / PAGE_SIZE), 1)
    number = min(max(wanted or 1, 1), last)
    return Page(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last, len(rows))
