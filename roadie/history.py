"""What was played, fetched and failed: kept as lines of JSON on shared storage, and arranged for the owner to read."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter
from redis import Redis, RedisError

from roadie.base.files import read_fresh, write_atomically
from roadie.base.text import one_line
from roadie.board.recent import Events, Titles
from roadie.library.index import Index
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.model.jobs import Outcome, fold

EVENTS_PER_FILE = 500
FILES_KEPT = 100
_FILE_NAME = re.compile(r"\d{8}-\d+-\d+\.jsonl")

_RANKED = 10
_EVENING_ENDS = timedelta(hours=6)
# By which a worker's clock may be behind Redis's.
_CLOCK_SLACK_SECONDS = 60


@dataclass(frozen=True, kw_only=True, slots=True)
class Event:
    id: str
    at: float
    what: Literal["fetched", "played", "failed", "not found"]
    kind: str
    """Of the job, or "play"."""
    subject: str
    """The song's id, or the term of a search."""
    by: str
    """The "party" or the "owner"."""
    name: str = ""
    error: str = ""
    added_at: float = 0
    """When a fetched song came into the library, which tells one download of it from another."""

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.at)

    @property
    def evening(self) -> date:
        return (self.time - _EVENING_ENDS).date()

    @property
    def song(self) -> str:
        return "" if self.kind == "search" else self.subject

    @property
    def label(self) -> str:
        return self.name or self.subject or "A request"


_EVENT, _OUTCOME = TypeAdapter(Event), TypeAdapter(Outcome)


class History:
    def __init__(self, storage: Storage, redis: Redis) -> None:
        self._storage = storage
        self._events, self._index, self._titles = Events(redis), Index(redis), Titles(redis)

    def read(self) -> list[Event]:
        """What every view shows: oldest first, under the songs' present names. It needs no Redis."""
        recent: list[Event] = []
        with suppress(RedisError):  # First, as an event leaves the stream only once it is in a file.
            recent = self._from_stream(self._events.oldest())
        events = _worth_showing([*self.stored(), *recent])
        names = self._present_names([*{event.song for event in events} - {""}])
        return [it if (name := names.get(it.song, it.name)) == it.name else replace(it, name=name) for it in events]

    def stored(self) -> Iterator[Event]:
        for path in self._files():
            yield from _events_in(path)

    def archive(self, drafts: Path) -> bool:
        """Move some of the stream to the newest file. False if the stream is empty. Only the leader may call this."""
        if not (entries := self._events.oldest(EVENTS_PER_FILE)):
            return False
        files = self._files()
        kept = _events_in(files[-1]) if files else []
        # A poller may have died between writing these and dropping them.
        written = {event.id for event in kept}
        if new := [event for event in self._from_stream(entries) if event.id not in written]:
            if not files or len(kept) + len(new) > EVENTS_PER_FILE:
                number = int(files[-1].name[:8]) + 1 if files else 1
                # With the id, a new leader whose listing is out of date overwrites nothing.
                kept, files = [], [*files, self._storage.history / f"{number:08}-{new[0].id}.jsonl"]
            write_atomically(files[-1], b"".join(_EVENT.dump_json(event) + b"\n" for event in kept + new), drafts)
            for old in files[:-FILES_KEPT]:
                old.unlink(missing_ok=True)
        self._events.drop(list(entries))
        return True

    def _files(self) -> list[Path]:
        self._storage.require_mounted()
        return sorted(path for path in self._storage.history.glob("*") if _FILE_NAME.fullmatch(path.name))

    def _from_stream(self, entries: dict[str, dict[str, str]]) -> list[Event]:
        events = [event for event_id, fields in entries.items() if (event := _event(event_id, fields))]
        unnamed = [event.song for event in events if event.song and not event.name]
        tracks = self._titles.get(unnamed) | self._index.get(unnamed)
        return [replace(it, name=tracks[it.song].name) if it.song in tracks else it for it in events]

    def _present_names(self, external_ids: list[str]) -> dict[str, str]:
        try:
            tracks = list(self._index.get(external_ids).values())
        except RedisError:
            library = Library(self._storage)
            tracks = list(filter(None, map(library.find, set(external_ids).intersection(library.ids()))))
        return {track.external_id: track.name for track in tracks}


def _event(event_id: str, fields: dict[str, str]) -> Event | None:
    at = int(event_id.partition("-")[0]) / 1000
    event = Event(id=event_id, at=at, what="played", kind=fields["kind"], subject=fields["subject"], by=fields["by"])
    if event.kind == "play":
        return event
    outcome = _OUTCOME.validate_json(fields["outcome"])
    if outcome.cause:
        return replace(event, what="failed", error=outcome.error or "")
    if not (track := outcome.track):
        return replace(event, what="not found") if outcome.is_miss else None
    was_there = track.added_at < float(fields["asked_at"]) / 1000 - _CLOCK_SLACK_SECONDS
    return None if was_there else replace(event, what="fetched", name=track.name, added_at=track.added_at)


def _worth_showing(events: list[Event]) -> list[Event]:
    """Jobs that shared a download count once, and so do a list's further tries. Only a guest's search can miss."""
    distinct: dict[object, Event] = {}
    for it in sorted(events, key=lambda it: (it.at, it.by != "party")):
        if it.what == "fetched" or (it.what == "failed" and it.by == "owner"):
            distinct.setdefault((it.evening, it.what, it.kind, it.subject, it.error, it.added_at), it)
        elif it.what != "not found" or it.by == "party":
            distinct.setdefault(it.id, it)
    return list(distinct.values())


def _events_in(path: Path) -> list[Event]:
    events = []
    with suppress(FileNotFoundError):  # It was the oldest, and has just gone.
        for line in read_fresh(path).splitlines():
            with suppress(ValueError):  # A torn line.
                events.append(_EVENT.validate_json(line))
    return events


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
    return [Evening(day, list(theirs)) for day, theirs in groupby(events, lambda event: event.evening)]


def last_party(events: Sequence[Event]) -> Evening | None:
    """Only what it sang."""
    parties = evenings(_sung(events))
    return parties[-1] if parties else None


def most_played(events: Sequence[Event]) -> list[tuple[str, int]]:
    return _ranked(_sung(events))


def _sung(events: Sequence[Event]) -> list[Event]:
    """At parties, not in the console."""
    return [event for event in events if event.what == "played" and event.by == "party"]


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
