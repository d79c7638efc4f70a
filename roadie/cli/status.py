"""`roadie status` and `roadie history`. Every cell is a `Text`, so nothing that a guest typed is read as markup."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import typer
from redis import RedisError
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from roadie.base.files import MEGABYTE
from roadie.base.text import counted, printable, span
from roadie.board.records import Work
from roadie.cli.terminal import say, warn
from roadie.history import Event, as_csv, evenings, last_party, most_played, not_found
from roadie.model.failures import POLICIES
from roadie.monitoring.status import Queue, Status, left_unsaid
from roadie.monitoring.troubles import explain
from roadie.services import Services

_REFRESH_SECONDS = 1
_EVENINGS_SHOWN = 7

_FAILURES_SHOWN = 5
_SUBJECT_LENGTH = 60
_STYLES = {"ok": "green", "warn": "yellow", "fail": "red", "skip": ""}


def show(services: Services, *, as_json: bool) -> None:
    status = _read(services)
    if as_json:
        typer.echo(json.dumps(status.for_json()))
    else:
        Console().print(_render(status))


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
                live.update(_render(_read(services)), refresh=True)
            except RedisError as error:
                live.update(Text(str(explain(error)), "red"), refresh=True)
            time.sleep(_REFRESH_SECONDS)


def _read(services: Services) -> Status:
    overview, pace = services.board.overview(), services.youtube_pace
    return Status(overview, services.workers, services.index, services.titles, services.checks, pace)


def _render(status: Status) -> Group:
    return Group(*_summary(status), *_tables(status), *_failures(status))


def _summary(status: Status) -> Iterator[Text]:
    for finding in (status.party, *left_unsaid(status.party, status.troubles)):
        yield Text(finding.in_full, _STYLES[finding.verdict])
        if finding.fix:
            yield Text(f"  Fix: {finding.fix}", "dim")
    ago = status.last_poll_seconds_ago
    yield Text(f"Last poll: {'never' if ago is None else f'{span(ago)} ago'}")
    yield Text(f"Library:   {counted(status.library.songs, 'song')}, {status.library.size_bytes / MEGABYTE:,.0f} MB")


def _tables(status: Status) -> Iterator[RenderableType]:
    overview = status.overview
    workers = [
        (it.name, it.busy_slots(overview), it.free_slots(overview), it.ytdlp_version or None) for it in status.workers
    ]
    yield from _table(("Worker", "Busy", "Free", "yt-dlp"), workers)
    yield from _table(("Queue", "Waiting", "Longest wait", "Preloads", "Other"), map(_queue_row, status.queues))
    running = [_running_row(status, work) for work in overview.running]
    yield from _table(("Running", "Subject", "Progress", "For", "Worker"), running)


def _failures(status: Status) -> Iterator[Text]:
    if status.overview.failures:
        yield Text("\nRecent failures", "bold")
    for job in status.overview.failures[:_FAILURES_SHOWN]:
        what = f"{job.kind} {_subject(status, job.kind, job.subject)}".strip()
        yield Text(printable(f"{span(status.seconds_since(job.at))} ago, {what}: {job.error}"))
        yield Text(f"  Fix: {POLICIES[job.cause].remedy}", "dim")


def _table(headings: Iterable[str], rows: Iterable[tuple[object, ...]]) -> Iterator[RenderableType]:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    if table.rows:
        yield from (Text(), table)


def _queue_row(queue: Queue) -> tuple[object, ...]:
    longest_wait = None if queue.longest_wait_seconds is None else span(queue.longest_wait_seconds)
    others = ", ".join(f"{name}: {count:,}" for name, count in queue.others.items())
    return queue.kind, queue.waiting, longest_wait, queue.preloads, others or None


def _running_row(status: Status, work: Work) -> tuple[object, ...]:
    subject = _subject(status, work.purpose.kind, work.subject)
    if work in status.abandoned:
        return work.purpose.name, subject, "its worker is gone", None, work.worker
    percent = None if work.percent is None else f"{work.percent}%"
    progress = " ".join(filter(None, [work.phase, percent, f"(try {work.tries})" if work.tries > 1 else ""]))
    return work.purpose.name, subject, progress or None, span(round(work.seconds)), work.worker


def _subject(status: Status, kind: str, subject: str) -> str:
    text = status.name_of(kind, subject) or subject
    return text if len(text) <= _SUBJECT_LENGTH else f"{text[: _SUBJECT_LENGTH - 3]}..."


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
