"""`roadie status` and `roadie history`. Every cell is a `Text`, so nothing that a guest typed is read as markup."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict

import typer
from redis import RedisError
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from roadie.base.files import MEGABYTE
from roadie.base.text import counted, printable, span
from roadie.cli.terminal import say, warn
from roadie.history import Event, as_csv, evenings, last_party, most_played, not_found
from roadie.monitoring.status import Queue, Running, Status, left_unsaid
from roadie.monitoring.troubles import explain
from roadie.services import Services

_REFRESH_SECONDS = 1
_EVENINGS_SHOWN = 7

_FAILURES_SHOWN = 5
_SUBJECT_LENGTH = 60
_STYLES = {"ok": "green", "warn": "yellow", "fail": "red", "skip": ""}


def show(services: Services, *, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(asdict(_read(services))))
    else:
        Console().print(render(_read(services)))


def watch(services: Services, *, as_json: bool) -> None:
    """It outlasts an outage, which is when the owner is most likely to be watching."""
    with suppress(KeyboardInterrupt):
        if Console().is_terminal and not as_json:
            _redraw_forever(services)
        while True:
            try:
                show(services, as_json=as_json)
            except RedisError as error:
                warn(f"roadie: {explain(error)}")
            time.sleep(_REFRESH_SECONDS)


def _redraw_forever(services: Services) -> None:
    with Live(auto_refresh=False, screen=True) as live:
        while True:
            try:
                live.update(render(_read(services)), refresh=True)
            except RedisError as error:
                live.update(Text(str(explain(error)), "red"), refresh=True)
            time.sleep(_REFRESH_SECONDS)


def _read(services: Services) -> Status:
    overview, pace = services.board.overview(), services.youtube_pace
    return Status.read(overview, services.workers, services.index, services.titles, services.checks, pace)


def render(status: Status) -> Group:
    return Group(*_summary(status), *_tables(status), *_failures(status))


def _summary(status: Status) -> Iterator[Text]:
    for finding in (status.party, *left_unsaid(status.party, status.troubles)):
        yield Text(finding.in_full, _STYLES[finding.verdict])
        if finding.fix:
            yield Text(f"  Fix: {finding.fix}", "dim")
    ago = status.last_poll_seconds_ago
    yield Text(f"Last poll: {'never' if ago is None else f'{span(ago)} ago'}")
    yield Text(f"Library:   {counted(status.library_songs, 'song')}, {status.library_bytes / MEGABYTE:,.0f} MB")


def _tables(status: Status) -> Iterator[RenderableType]:
    yield from _table(
        ("Worker", "Busy", "Free", "yt-dlp"),
        [(it.name, it.busy_slots, it.free_slots, it.ytdlp_version) for it in status.workers],
    )
    yield from _table(
        ("Queue", "Waiting", "Longest wait", "Preloads", "Other"),
        [(it.kind, it.waiting, _longest_wait(it), it.preloads, _others(it)) for it in status.queues],
    )
    yield from _table(
        ("Running", "Subject", "Progress", "For", "Worker"),
        [(it.purpose, _cut(it.name or it.subject), *_progress(it), it.worker) for it in status.running],
    )


def _failures(status: Status) -> Iterator[Text]:
    if status.failures:
        yield Text("\nRecent failures", "bold")
    for failure in status.failures[:_FAILURES_SHOWN]:
        what = f"{failure.kind} {_cut(failure.name or failure.subject)}".strip()
        yield Text(printable(f"{span(failure.seconds_ago)} ago, {what}: {failure.error}"))
        yield Text(f"  Fix: {failure.remedy}", "dim")


def _table(headings: Iterable[str], rows: list[tuple[object, ...]]) -> Iterator[RenderableType]:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    if rows:
        yield from (Text(), table)


def _others(queue: Queue) -> str | None:
    return ", ".join(f"{name}: {count:,}" for name, count in queue.others.items()) or None


def _longest_wait(queue: Queue) -> str | None:
    return None if queue.longest_wait_seconds is None else span(queue.longest_wait_seconds)


def _progress(work: Running) -> tuple[str | None, str | None]:
    """How far it is, and for how long it has run."""
    if work.is_abandoned:
        return "its worker is gone", None
    percent = None if work.percent is None else f"{work.percent}%"
    words = [work.phase, percent, f"(try {work.tries})" if work.tries > 1 else ""]
    return " ".join(filter(None, words)) or None, span(work.seconds)


def _cut(subject: str) -> str:
    return subject if len(subject) <= _SUBJECT_LENGTH else f"{subject[: _SUBJECT_LENGTH - 3]}..."


def show_history(events: list[Event], *, as_spreadsheet: bool) -> None:
    if as_spreadsheet:
        typer.echo(as_csv(events), nl=False)
        return
    if party := last_party(events):
        say(f"What the party sang on {party.heading}")
        for it in party.events:
            say(f"  {it.time:%H:%M}  {it.label}")
    for heading, ranking in (("Most played", most_played(events)), ("Searches that found nothing", not_found(events))):
        if ranking:
            say(heading)
        for name, count in ranking:
            say(f"  {count:>5}  {name}")
    if len(every := evenings(events)) > _EVENINGS_SHOWN:
        say(f"The last {_EVENINGS_SHOWN} of {len(every):,} evenings. --csv has them all.")
    for evening in every[-_EVENINGS_SHOWN:]:
        say(f"{evening.heading}: {evening.tally}")
        for it in evening.events:
            error = f": {it.kind}: {it.error}" if it.error else ""
            say(f"  {it.time:%H:%M}  {it.what:<9}  {it.by:<5}  {it.label}{error}")
    if not events:
        say("Nothing has been fetched or played yet.")
