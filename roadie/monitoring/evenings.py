"""The history as the owner reads it: by evening, as rankings, and as a spreadsheet."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from roadie.base.text import one_line
from roadie.model.jobs import fold
from roadie.monitoring.history import Event

_RANKED = 10


@dataclass(frozen=True)
class Evening:
    day: date
    events: list[Event]

    @property
    def heading(self) -> str:
        return f"{self.day:%A} {self.day.day} {self.day:%B %Y}"

    @property
    def tally(self) -> str:
        counts = Counter(event.what for event in self.events)
        return ", ".join(f"{counts[it]:,} {it}" for it in ("played", "fetched", "failed", "not found") if counts[it])


def evenings(events: Iterable[Event]) -> list[Evening]:
    """Oldest first. Jobs that shared a download, and a list's further tries, show once."""
    found = []
    for day, theirs in groupby(events, lambda event: event.evening):
        distinct = {it.id if it.what == "played" else (it.what, it.kind, it.subject, it.error): it for it in theirs}
        found.append(Evening(day, sorted(distinct.values(), key=lambda event: event.at)))
    return found


def most_played(events: Sequence[Event]) -> list[tuple[str, int]]:
    """At parties, not in the console."""
    return _ranked([event for event in events if event.what == "played" and event.by == "party"])


def not_found(events: Sequence[Event]) -> list[tuple[str, int]]:
    return _ranked([event for event in events if event.what == "not found"])


def _ranked(events: list[Event]) -> list[tuple[str, int]]:
    """Of equals, the latest comes first."""
    keys = [event.song or fold(event.subject) for event in events]
    latest = dict(zip(keys, events, strict=True))
    return [(latest[key].label, count) for key, count in Counter(reversed(keys)).most_common(_RANKED)]


def as_csv(events: Iterable[Event]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["time", "evening", "event", "kind", "by", "id", "name", "error"])
    for it in events:
        words = map(_as_text, (it.song, it.label, it.error))
        writer.writerow([f"{it.time:%Y-%m-%d %H:%M:%S}", it.evening, it.what, it.kind, it.by, *words])
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel guesses another encoding.


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    cell = one_line(cell)
    return f"'{cell}" if fold(cell).startswith(("=", "+", "-", "@")) else cell
