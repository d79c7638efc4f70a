"""Finds the songs in a table: a CSV export, or rows pasted from a spreadsheet."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from roadie.base.text import song_name
from roadie.model.links import find_links
from roadie.model.tracks import is_youtube_id

_DELIMITERS = "\t;,|"
# How many filled rows are enough to recognise a table, title rows included.
_SAMPLE_ROWS = 30
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\w ])"?[\s,;]*', re.IGNORECASE)

# Headings without case, accents or punctuation, best first: "Name" is the title in iTunes, but beside "Song" a guest.
_TITLE_HEADINGS = """
    trackname tracktitle songtitle songname videotitle song songs title titles track titulo titre titel titolo
    cancion chanson musica lied baihat tenbaihat 曲名 歌名 제목 название name nombre nom nome"""
_ARTIST_HEADINGS = """
    artistnames artistname artist artists artista artiste interpret interprete kunstler performer band singer
    cantante cantor casi アーティスト 歌手 가수 исполнитель"""
_LINK_HEADINGS = "videoid youtubeid youtubelink youtubeurl videourl youtube url link links"
_NUMBER = re.compile(r"[\d\s.,:/#)-]*")


@dataclass(frozen=True)
class Entry:
    """A list's line or row."""

    line: int
    text: str
    """Its link or words."""
    lacks_title: bool = False
    """Whether it is a row that names an artist and no song."""


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class _Header:
    row: _Row
    title: int | None
    artist: int | None
    link: int | None

    @property
    def known_columns(self) -> int:
        return sum(column is not None for column in (self.title, self.artist, self.link))

    @property
    def has_video_ids(self) -> bool:
        return _heading(self.row.cell(self.link)).endswith("id")


def numbered(lines: Iterable[str]) -> Iterator[Entry]:
    return (Entry(number, line) for number, line in enumerate(lines, start=1))


def read_table(lines: list[str], *, is_csv: bool) -> Iterator[Entry] | None:
    """The table's songs. None when the lines are not a table."""
    delimiters = _DELIMITERS
    if declared := _SEPARATOR_LINE.fullmatch(lines[0].strip(" ")):
        delimiters, lines = declared[1], ["", *lines[1:]]

    if found := _find_header(lines, delimiters):
        header, delimiter = found
        if len(header.row.cells) == 1 and not (is_csv or header.has_video_ids):
            # A lone heading over plain lines, whose commas belong to the songs.
            return islice(numbered(lines), header.row.line, None)
        body = [row for row in _rows(lines, delimiter) if row.line > header.row.line]
        if header.title is None and header.link is None:
            return _songs_by_position(body, artist=header.artist if len(header.row.cells) > 1 else None)
        return _songs_under(header, body, delimiter)
    if divider := declared[1] if declared else _find_delimiter(lines, is_csv=is_csv):
        return _songs_by_position(list(_rows(lines, divider)), artist=None)
    return (Entry(row.line, row.cells[0]) for row in _rows(lines, "\t")) if is_csv else None


def _rows(lines: list[str], delimiter: str) -> Iterator[_Row]:
    """The rows that aren't blank. A stray quote spoils only its own line."""
    index = 0
    while index < len(lines):
        following = (lines[number] + "\n" for number in range(index, min(index + _SAMPLE_ROWS, len(lines))))
        reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:
            cells, length = [_unquoted(cell) for cell in lines[index].split(delimiter)], 1
        cells = [" ".join(cell.split()) for cell in cells]
        if any(cells):
            yield _Row(index + 1, cells)
        index += length


def _unquoted(cell: str) -> str:
    return re.sub(r'^"([^"]*)"$', r"\1", cell.strip())


def _find_header(lines: list[str], delimiters: str) -> tuple[_Header, str] | None:
    """The row that most looks like a header, and the delimiter that shows it."""
    candidates = []
    for delimiter in delimiters:
        for position, row in enumerate(islice(_rows(lines, delimiter), _SAMPLE_ROWS)):
            names = [_heading(cell) for cell in row.cells]
            columns = (_column(names, known) for known in (_TITLE_HEADINGS, _ARTIST_HEADINGS, _LINK_HEADINGS))
            header = _Header(row, *columns)
            # Further down, a lone "Title" or "Song" is more likely a song, and would hide every row above it.
            if header.known_columns > 1 or header.has_video_ids or (position == 0 and header.known_columns == 1):
                candidates.append((header, delimiter))
    return max(candidates, key=lambda found: _strength(found[0]), default=None)


def _strength(header: _Header) -> tuple[bool, int, int]:
    # Google Takeout may put a table about the playlist above the one with its video ids.
    return header.has_video_ids, header.known_columns, len(header.row.cells)


def _heading(cell: str) -> str:
    letters = unicodedata.normalize("NFKD", cell[:40].casefold())
    return unicodedata.normalize("NFC", "".join(filter(str.isalnum, letters)))


def _column(names: list[str], known: str) -> int | None:
    return next((names.index(name) for name in known.split() if name in names), None)


def _songs_under(header: _Header, rows: list[_Row], delimiter: str) -> Iterator[Entry]:
    for row in rows:
        if row.cells == header.row.cells or _is_total(row):
            continue
        if len(header.row.cells) == 1 and header.link is None:
            yield Entry(row.line, f"{delimiter} ".join(row.cells))
            continue
        link = row.cell(header.link)
        if is_youtube_id(link) or (link and header.has_video_ids and "://" not in link):
            link = f"https://youtu.be/{link}"
        words = song_name(row.cell(header.artist), row.cell(header.title))
        # An export's links to other services are no problem while the row also names the song.
        yield _entry(row, _youtube_cell([link, *row.cells]) or words or link, artist=header.artist)


def _entry(row: _Row, text: str, *, artist: int | None) -> Entry:
    # "Artist - Title" typed into the artist's cell still names a song.
    return Entry(row.line, text, lacks_title=text == row.cell(artist) and " - " not in text)


def _is_total(row: _Row) -> bool:
    return _heading(row.cells[0]) == "total" and all(map(_NUMBER.fullmatch, row.cells[1:]))


def _find_delimiter(lines: list[str], *, is_csv: bool) -> str | None:
    """What divides most rows of a table that has no header."""
    for delimiter in _DELIMITERS if is_csv else _DELIMITERS.replace(",", ""):
        sample = list(islice(_rows(lines, delimiter), _SAMPLE_ROWS))
        divided = [row for row in sample if len(row.cells) > 1 and not _is_prose(lines[row.line - 1], delimiter)]
        if len(divided) * 2 > len(sample):
            return delimiter
    return None


def _is_prose(line: str, delimiter: str) -> bool:
    """Whether the delimiter is punctuation here, as in "Earth, Wind & Fire - September"."""
    return " - " in line and line.count(delimiter) == line.count(f"{delimiter} ")


def _songs_by_position(rows: list[_Row], *, artist: int | None) -> Iterator[Entry]:
    """Takes a row's link, or else its first two cells that aren't in a column of numbers, dates or durations."""
    rows = rows[_count_title_rows(rows) :]
    wordy = {column for row in rows for column, cell in enumerate(row.cells) if not _NUMBER.fullmatch(cell)}
    if len(rows) == 1 and wordy and _is_numeric_title(rows[0], min(wordy) + 1):
        wordy.add(min(wordy) + 1)
    for row in rows:
        words = [cell for column, cell in enumerate(row.cells) if cell and column in wordy] or row.cells
        yield _entry(row, _youtube_cell(row.cells) or " - ".join(filter(None, words[:2])), artist=artist)


def _is_numeric_title(row: _Row, column: int) -> bool:
    """One row can't show a column of numbers, so the 22 of "Taylor Swift,22" is a title."""
    return row.cell(column).isdecimal() and " - " not in row.cell(column - 1)


def _count_title_rows(rows: list[_Row]) -> int:
    """A title is a lone cell or two at the top, set off from the table by a blank row."""
    for count, (row, following) in enumerate(pairwise(rows[:3]), start=1):
        if any(row.cells[1:]) or " - " in row.cells[0] or _youtube_cell(row.cells):
            break
        if following.line > row.line + 1 and any(following.cells[1:]):
            return count
    return 0


def _youtube_cell(cells: list[str]) -> str | None:
    return next((cell for cell in cells if "youtu" in cell.lower() and find_links(cell)), None)
