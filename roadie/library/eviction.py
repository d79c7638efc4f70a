"""What goes first when a ceiling is reached."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Stored:
    name: str
    size_bytes: int
    used_at: float


def choose_evictions(stored: Iterable[Stored], ceiling: int) -> list[str]:
    """The least recently used, until the rest fit. The most recent always stays."""
    by_age = sorted(stored, key=lambda item: item.used_at)
    excess = sum(item.size_bytes for item in by_age) - ceiling
    evicted = []
    for item in by_age[:-1]:
        if excess <= 0:
            break
        evicted.append(item.name)
        excess -= item.size_bytes
    return evicted
