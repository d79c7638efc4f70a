"""Gathers the wishes for `roadie add` from its arguments, its files or standard input."""

import sys
from pathlib import Path

from roadie.cli.terminal import warn
from roadie.preloads.lists import MAX_BYTES, MAX_WISHES, SongListError, Wish, read_file, read_lines


def gather_wishes(arguments: list[str], files: list[Path]) -> list[Wish]:
    if not files and arguments in ([], ["-"]):
        wishes = _from_standard_input()
    elif "-" in arguments:
        raise SongListError('Each argument is one song, so put its words in quotes: roadie add "Artist - Title"')
    else:
        wishes = read_lines(arguments) + [wish for file in files for wish in _from_file(file)]
    if not wishes:
        raise SongListError("The list has no songs in it.")
    if len(wishes) > MAX_WISHES:
        raise SongListError(f"Together, the lists have more than {MAX_WISHES:,} songs. Add them one at a time.")
    return wishes


def _from_standard_input() -> list[Wish]:
    if sys.stdin.isatty():
        warn("Paste one song on each line, then press Ctrl-D on an empty line.")
    return read_file(sys.stdin.buffer.read(MAX_BYTES + 1), "The list")


def _from_file(path: Path) -> list[Wish]:
    try:
        with path.open("rb") as file:
            return read_file(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise SongListError(f"{path} can't be read: {error.strerror}.") from None
