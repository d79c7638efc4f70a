"""What `roadie collection` does."""

import json
import time

from rich.console import Console
from rich.progress import Progress

from roadie.base.connection import redis_time
from roadie.base.text import counted
from roadie.base.waiting import wait_for
from roadie.cli.terminal import fail, say, say_all, warn
from roadie.library.collection import SCAN, SCAN_AND_FORGET, Collection, ScanReport
from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.own_files import File
from roadie.monitoring.workers import CHECK_IN_SECONDS
from roadie.services import Services

_MOST_NAMED = 3


def scan_folders(services: Services, *, forget: bool) -> None:
    asked_at = redis_time(services.redis)
    if forget:
        _scan_once(services, SCAN_AND_FORGET)
    # A scan that was already under way may have passed the newest files.
    while not (report := services.collection.report()) or report.started_at < asked_at:
        _scan_once(services, SCAN)
    show_skipped(report, most=_MOST_NAMED)
    changes = f"{report.added:,} new, {report.removed:,} removed, {counted(len(report.skipped), 'file')} skipped"
    say(f"{counted(report.songs, 'song')} in the collection: {changes}.")
    if report.troubles:
        fail(" ".join(report.troubles))


def show_skipped(report: ScanReport, most: int | None = None) -> None:
    for reason, paths in report.by_reason().items():
        if most and len(paths) > most:
            say(f"Skipped {len(paths):,} files such as {paths[0]}: {reason}. `roadie collection skipped` lists them.")
        else:
            for path in paths:
                say(f"Skipped {path}: {reason}.")


def _scan_once(services: Services, subject: str) -> None:
    _require_worker(services)
    services.submit([job := Job(purposes.SCAN, subject)])
    console, told = Console(stderr=True), ""
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("", total=100)
            while (status := services.board.follow([job.id]).get(job.id)) and not status.outcome:
                doing = "Reading the folders" if status.is_running else "Waiting for a free fetch worker"
                bar.update(task, description=doing, completed=status.percent or 0)
                line = f"{doing}: {(status.percent or 0) // 10 * 10}%"
                if status.is_running and line != told and not console.is_terminal:
                    warn(told := line)
                _require_worker(services)
                time.sleep(0.1)
    finally:
        services.board.cancel([job.id])
    if status and status.outcome and status.outcome.error:
        fail(status.outcome.error)


def _require_worker(services: Services) -> None:
    # One that has just started may not have checked in.
    if not wait_for(services.workers.with_collection, CHECK_IN_SECONDS + 1):
        fail("No fetch worker with ROADIE_COLLECTION is running. Set it, then start Roadie again.")


def list_files(collection: Collection, query: str, *, as_json: bool) -> None:
    if query.strip():
        files = list(collection.find(query).items())
    else:
        files = sorted(dict(collection.files()).items(), key=lambda it: it[1].folded_name)
    say_all(_as_json(*it) if as_json else _as_line(*it) for it in files)
    if not files:
        warn("No file matches." if collection.count() else "The collection is empty. Run `roadie collection scan`.")


def _as_line(file_id: str, file: File) -> str:
    return f"{file_id}  {file.as_track(file_id).name}  ({file.path})"


def _as_json(file_id: str, file: File) -> str:
    return json.dumps({"id": file_id, "path": file.path, "artist": file.artist, "title": file.title, "disc": file.disc})
