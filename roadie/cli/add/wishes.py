"""Gathers the wishes for `roadie add` from its arguments, its files or standard input."""

import sys
from pathlib import Path

import typer

from roadie.base.text import printable
from roadie.cli.terminal import warn
from roadie.preloads.columns import Choice, UnclearColumns
from roadie.preloads.lists import MAX_BYTES, MAX_WISHES, Reading, SongListError, file_text, read_arguments, read_text


def gather_wishes(arguments: list[str], files: list[Path], choice: Choice) -> Reading:
    if not files and arguments in ([], ["-"]):
        readings = [_from_standard_input(choice)]
    elif "-" in arguments:
        raise SongListError('Each argument is one song, so put its words in quotes: roadie add "Artist - Title"')
    else:
        readings = [read_arguments(arguments)] if arguments else []
        readings += [_from_file(file, choice) for file in files]
    wishes = [wish for reading in readings for wish in reading.wishes]
    note = " ".join(reading.note for reading in readings)
    if not wishes:
        raise SongListError(f"The list has no songs in it. {note}")
    if len(wishes) > MAX_WISHES:
        raise SongListError(f"Together, the lists have more than {MAX_WISHES:,} songs. Add them one at a time.")
    return Reading(wishes, note)


def _from_standard_input(choice: Choice) -> Reading:
    if sys.stdin.isatty():
        warn("Paste one song on each line, then press Ctrl-D on an empty line.")
    return _read(sys.stdin.buffer.read(MAX_BYTES + 1), "The list", choice)


def _from_file(path: Path, choice: Choice) -> Reading:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SongListError(f"{path} can't be read: {error.strerror}.") from None
    reading = _read(data, str(path), choice)
    return Reading(reading.wishes, f"{printable(path.name)}: {reading.note}")


def _read(data: bytes, name: str, choice: Choice) -> Reading:
    text = file_text(data, name)
    while True:
        try:
            return read_text(text, name, choice)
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
