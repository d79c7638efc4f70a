"""How `roadie status` looks. Every cell is a `Text`, so nothing that a guest typed is read as markup."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from roadie.base.files import MEGABYTE
from roadie.base.text import counted, printable, span
from roadie.monitoring.status import Queue, Running, Status, left_unsaid

_FAILURES_SHOWN = 5
_SUBJECT_LENGTH = 60
_STYLES = {"ok": "green", "warn": "yellow", "fail": "red", "skip": ""}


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
        ("Queue", "Waiting", "Longest wait", "Preloads"),
        [(it.kind, it.waiting, _longest_wait(it), it.preloads) for it in status.queues],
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


def _longest_wait(queue: Queue) -> str | None:
    return None if queue.longest_wait_seconds is None else span(queue.longest_wait_seconds)


def _progress(work: Running) -> tuple[str | None, str | None]:
    """How far it is, and for how long it has run."""
    if work.is_abandoned:
        return "its worker is gone", None
    percent = None if work.percent is None else f"{work.percent}%"
    words = [work.phase, percent, f"(try {work.restarts + 1})" if work.restarts else ""]
    return " ".join(filter(None, words)) or None, span(work.seconds)


def _cut(subject: str) -> str:
    return subject if len(subject) <= _SUBJECT_LENGTH else f"{subject[: _SUBJECT_LENGTH - 3]}..."
