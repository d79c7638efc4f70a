"""What `roadie add` reads from its arguments, files or standard input, and what it would take for each line."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import typer

from roadie.base.text import printable
from roadie.cli.lists import lasting_obstacle, report_without_waiting, show_in_full, watch
from roadie.cli.terminal import fail, say, warn
from roadie.library.songbook import as_typed
from roadie.model.purposes import Pool
from roadie.preloads import lists
from roadie.preloads.batches import new_batch
from roadie.preloads.columns import Choice, UnclearColumns
from roadie.preloads.lists import Reading, SongListError, Wish
from roadie.preloads.records import MOST_RETRIES, PreloadState, after_outcome, job_for
from roadie.services import Services
from roadie.settings.groups import WorkerSettings, load

_SEARCH_SECONDS = 120


def add_songs(
    services: Services, arguments: list[str], files: list[Path], choice: Choice, *, dry_run: bool, wait: bool
) -> int:
    """The exit code."""
    reading = gather_wishes(arguments, files, choice)
    warn(reading.note)
    if dry_run:
        return show_choices(services, reading.wishes)
    origin = ", ".join(file.name for file in files) or lists.list_name(reading.wishes)
    batch = services.preloads.add(reading.wishes, origin, note=reading.note, table=reading.table)
    return watch(services, batch) if wait else report_without_waiting(services, batch)


def add_folder(services: Services, typed: str, here: Path, *, dry_run: bool, wait: bool) -> int:
    """The exit code. A path on this machine goes before one within the collection."""
    path, within, place = (here / typed).resolve(), Path(typed), None
    for number, root in enumerate(it.resolve() for it in load(WorkerSettings).collection):
        if path.is_relative_to(root) and path.is_dir():
            within, place = path.relative_to(root), number
    book, start = services.songbook(), as_typed("".join(f"{part}/" for part in within.parts))
    if not book.folders(start):
        fail(f"The collection has no songs in {typed}. `roadie collection list` shows what the last scan found.")
    tracks, summary = book.to_preload(start, services.storage.free_bytes(), place)
    say(summary)
    codes = [0]
    if dry_run:
        for line in (*(f"take      {it.name} ({it.external_id})" for it in tracks), "Nothing was preloaded."):
            say(line)
    elif tracks and (not sys.stdin.isatty() or typer.confirm("Go on?", default=True, abort=True, err=True)):
        for batch in services.preload_folder(start, tracks):
            # After Ctrl-C, or while Roadie is down, the other lists are only named.
            codes.append((watch if wait and max(codes) <= 1 else report_without_waiting)(services, batch))
    return max(codes)


def gather_wishes(arguments: list[str], files: list[Path], choice: Choice) -> Reading:
    if not files and arguments in ([], ["-"]):
        if sys.stdin.isatty():
            warn("Paste one song on each line, then press Ctrl-D on an empty line.")
        readings = [_read(sys.stdin.buffer.read(lists.MAX_BYTES + 1), "The list", choice)]
    elif "-" in arguments:
        raise SongListError('Each argument is one song, so put its words in quotes: roadie add "Artist - Title"')
    else:
        readings = [lists.read_arguments(arguments)] if arguments else []
        readings += [_from_file(file, choice) for file in files]
    wishes = [wish for reading in readings for wish in reading.wishes]
    note = " ".join(reading.note for reading in readings)
    if not wishes:
        raise SongListError(f"The list has no songs in it. {note}")
    if len(wishes) > lists.MAX_WISHES:
        raise SongListError(f"Together, the lists have more than {lists.MAX_WISHES:,} songs. Add them one at a time.")
    return Reading(wishes, note, "" if readings[1:] else readings[0].table)


def _from_file(path: Path, choice: Choice) -> Reading:
    try:
        with path.open("rb") as file:
            data = file.read(lists.MAX_BYTES + 1)
    except OSError as error:
        raise SongListError(f"{path} can't be read: {error.strerror}.") from None
    reading = _read(data, str(path), choice)
    return replace(reading, note=f"{printable(path.name)}: {reading.note}")


def _read(data: bytes, name: str, choice: Choice) -> Reading:
    text = lists.file_text(data, name)
    while True:
        try:
            reading = lists.read_text(text, name, choice)
            return replace(reading, note=reading.note + lists.doubt_about_accents(data, text))
        except UnclearColumns as unclear:
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                remedy = "Choose with --title-column and --artist-column, by heading or number."
                raise SongListError(f"{name}: {unclear} {remedy}") from None
            warn(f"{name}: {unclear}")
            choice = _ask(unclear)


def _ask(unclear: UnclearColumns) -> Choice:
    for column in unclear.columns:
        warn(f"  {column.description}")
    title = typer.prompt("Which column has the titles?", prompt_suffix=" ", err=True)
    artist = typer.prompt("And the artists? (Enter for none)", "", show_default=False, prompt_suffix=" ", err=True)
    is_by_heading = not all(given.strip().isdecimal() for given in (title, artist) if given)
    has_headings = is_by_heading or typer.confirm("Is the first row headings?", unclear.has_headings, err=True)
    return Choice(title, artist, has_headings)


def show_choices(services: Services, wishes: list[Wish]) -> int:
    """The exit code."""
    batch, troubled = new_batch(wishes, "a dry run"), 0
    if Pool.SEARCH in batch.needs and (obstacle := lasting_obstacle(services, [Pool.SEARCH])):
        warn(str(obstacle))
        return os.EX_TEMPFAIL
    for line in batch.preloads:
        preloads = [line]
        if line.state is PreloadState.SEARCHING:
            outcome = services.ask(replace(job_for(batch, line), timeout_seconds=_SEARCH_SECONDS))
            preloads = after_outcome(replace(line, retries=MOST_RETRIES), outcome, time.time(), 0)
        for preload in preloads:
            troubled += preload.needs_owner
            if preload.needs_owner:
                show_in_full(services, preload)
            else:
                song = f"{preload.name} ({preload.external_id})" if preload.title else preload.external_id
                say(f"take      line {preload.line}: {preload.text} -> {song}")
    say("Nothing was downloaded.")
    return int(troubled > 0)
