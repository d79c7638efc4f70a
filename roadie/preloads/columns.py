"""Decides which of a table's columns name the song, from their headings and their cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from roadie.base import Trouble
from roadie.preloads.cells import Content, Heading, Meaning, Row, column_content, read_heading
from roadie.preloads.lines import VERSION

_SAMPLE_CELLS = 200
# What no guest is called: "The Killers", "Blink-182", "AC/DC", "Kool & the Gang".
_BAND = re.compile(r"\b(?:the|of|feat|ft|band|boys|girls)\b|(?<!table )(?<!\d)\d|\w/\w", re.IGNORECASE)
_SONGBOOK_WORDS = {"album", "genre", "year", "language", "code", "disc"}
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True)
class Choice:
    """The owner's word on a table. A column is given by its heading, or by its number from 1."""

    title: str = ""
    artist: str = ""
    has_headings: bool | None = None
    wants_question: bool = False


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    heading: Heading
    content: Content
    cells: list[str]
    """The first that are filled."""

    @property
    def label(self) -> str:
        return f"“{self.name[:60]}”" if self.name else f"column {self.index + 1}"

    @property
    def description(self) -> str:
        heading = f"{self.name[:60]}: " if self.name else ""
        return f"{self.index + 1}. {heading}{', '.join(cell[:30] for cell in self.cells[:2])}"

    @property
    def holds_video_ids(self) -> bool:
        words = self.heading.words
        is_named = "id" in words and bool(words & {"video", "youtube"}) and self.content is not Content.NUMBER
        return is_named or (self.content is Content.VIDEO_ID and not self.is_plainly_words)

    @property
    def is_plainly_words(self) -> bool:
        return self.heading.names_song and self.heading.meaning is not Meaning.LINK

    def mostly(self, test: Callable[[str], object]) -> bool:
        return sum(bool(test(cell)) for cell in self.cells) * 2 >= len(self.cells)


class UnclearColumns(Trouble):
    """The owner must say which columns to read."""

    def __init__(self, reason: str, columns: list[Column]) -> None:
        self.columns = [column for column in columns if column.cells]
        self.has_headings = any(column.name for column in columns)
        names = (
            column.label if column.name else f"{column.label} (“{column.cells[0][:30]}”)" for column in self.columns
        )
        super().__init__(f"{reason} Its columns are {', '.join(names)}.")


@dataclass(frozen=True)
class Layout:
    title: Column | None
    artist: Column | None
    video: Column | None
    key: Column | None
    unused: list[Column]

    @property
    def not_understood(self) -> list[Column]:
        """Rows that differ in one of these may mean different songs."""
        understood = {Meaning.DETAIL, Meaning.GUEST, Meaning.NAME, Meaning.SINGER} if self.artist else {Meaning.GUEST}
        return [
            column
            for column in self.unused
            if column.heading.meaning not in understood and column.content is not Content.ROW_NUMBER
        ]

    def __str__(self) -> str:
        roles = {"title": self.title, "artist": self.artist, "video": self.video, "key": self.key}
        used = ", ".join(f"{role} from {column.label}" for role, column in roles.items() if column)
        more = f" and {len(self.unused) - 6} more" if self.unused[6:] else ""
        unused = ", ".join(column.label for column in self.unused[:6]) + more
        return f"Took the {used}." + (f" Not used: {unused}." if unused else "")


def columns_of(header: Row | None, rows: list[Row]) -> list[Column]:
    columns = []
    for index in range(max((len(row.cells) for row in [*rows, header] if row), default=0)):
        name = header.cell(index) if header else ""
        cells = [cell for row in rows if (cell := row.cell(index))][:_SAMPLE_CELLS]
        columns.append(Column(index, name, read_heading(name), column_content(cells), cells))
    return columns


def find_layout(columns: list[Column], choice: Choice) -> Layout:
    """Raises UnclearColumns rather than guess between columns."""
    videos = [column for column in columns if column.content is Content.VIDEO_LINK or column.holds_video_ids]
    video = next(iter(videos or _meaning(columns, Meaning.LINK)), None)
    has_headings = any(column.name for column in columns)
    if choice.wants_question:
        raise UnclearColumns("Roadie will read it again, in place of the earlier reading.", columns)
    if choice.title:
        title, artist = _chosen(columns, choice.title), _chosen(columns, choice.artist)
    elif choice.artist:
        raise UnclearColumns("The title's column must be chosen too.", columns)
    else:
        try:
            rest = [column for column in columns if column not in videos]
            title, artist = _spotify_names(columns) or (_by_heading(rest) if has_headings else _by_position(rest))
        except _Doubt as doubt:
            if not videos or any(len(column.cells) > len(videos[0].cells) for column in columns):
                raise UnclearColumns(str(doubt), columns) from None
            title = artist = None  # Every row has its video, so the words don't matter.
    # With no sign among them, the numbers may be an export's pitch classes.
    keys = [c for c in _meaning(columns, Meaning.KEY) if not all(map(str.isdecimal, c.cells))]
    keys += [c for c in columns if c.content is Content.KEY and not has_headings]
    if video not in videos and title:
        video = None
    used = (title, None if artist is title else artist, video, next(iter(keys), None))
    return Layout(*used, unused=[column for column in columns if column.cells and column not in used])


class _Doubt(Exception):
    pass


_Names = tuple[Column | None, Column | None]
_NO_TITLE = "It isn't clear which column has the songs' titles."
_NO_ARTIST = "It isn't clear which column, if any, has the songs' artists."


def _chosen(columns: list[Column], given: str) -> Column | None:
    if not (given := given.strip()):
        return None
    numbered = [column for column in columns if given == str(column.index + 1)]
    found = numbered or [column for column in columns if column.name.casefold() == given.casefold()]
    if len(found) != 1:
        raise UnclearColumns(f"It has {'more than one' if found else 'no'} column “{given}”.", columns)
    return found[0]


def _spotify_names(columns: list[Column]) -> _Names | None:
    """In any language, Exportify starts with a track's address and name, then its artists' addresses and names."""
    starts = [(0, "spotify:"), (2, "spotify:artist:")]
    if len(columns) > 3 and all(any(cell.startswith(start) for cell in columns[at].cells) for at, start in starts):
        return columns[1], columns[3]
    return None


def _by_heading(columns: list[Column]) -> _Names:
    texts = [c for c in columns if c.content not in (Content.ADDRESS, Content.ROW_NUMBER) or c.is_plainly_words]
    texts = [c for c in texts if not (c.heading.words == {"track"} and c.content is Content.NUMBER and c.cells[1:])]
    unknown = [column for column in _meaning(texts, Meaning.UNKNOWN) if column.content is Content.WORDS]
    title = _best(texts, _NO_TITLE, Meaning.TITLE, Meaning.TITLE_AND_ARTIST)
    rest = [column for column in texts if column is not title]
    artist = _best(rest, _NO_ARTIST, Meaning.ARTIST, Meaning.BY, Meaning.TITLE_AND_ARTIST, Meaning.SINGER)
    names = _meaning(rest, Meaning.NAME)
    if not title:
        is_library = any("album" in column.heading.words for column in columns)
        candidates = names if names and is_library else names + unknown
        if len(candidates) != 1 or not (artist or is_library or candidates[0].mostly(_names_both)):
            raise _Doubt(_NO_TITLE)
        title, names = candidates[0], []
    if artist and artist.heading.meaning is not Meaning.SINGER:
        return title, artist
    if title.mostly(_names_both) or title.heading.meaning is Meaning.TITLE_AND_ARTIST:
        return title, None
    if not artist and ((unknown and unknown != [title]) or _meaning(rest, Meaning.TITLE)):
        raise _Doubt(_NO_ARTIST)
    has_guests = any("table" not in column.heading.words for column in names + _meaning(rest, Meaning.GUEST))
    if artist and not has_guests and not _is_songbook(columns, artist):
        raise _Doubt(f"{artist.label} may be the songs' artists, or the guests who sing them.")
    return title, artist


def _is_songbook(columns: list[Column], singer: Column) -> bool:
    """Names alone can't tell, since "Elton John" and "Jessica Miller" look alike."""
    has_bands = sum(bool(_BAND.search(cell)) for cell in singer.cells) * 4 >= len(singer.cells)
    return has_bands or len(singer.cells) == _SAMPLE_CELLS or any(c.heading.words & _SONGBOOK_WORDS for c in columns)


def _best(columns: list[Column], doubt: str, *meanings: Meaning) -> Column | None:
    def rank(column: Column) -> tuple[bool, int, bool, bool]:
        is_other, heading = column.content is not Content.WORDS, column.heading
        return not column.cells, meanings.index(heading.meaning), is_other, not heading.is_plain

    found = sorted(_meaning(columns, *meanings), key=rank)
    if found[1:] and found[0].cells != found[1].cells and rank(found[0]) == rank(found[1]):
        raise _Doubt(doubt)
    return next(iter(found), None)


def _by_position(columns: list[Column]) -> _Names:
    """Two columns of words are the artist and the title. Matching takes them in either order."""
    texts = [column for column in columns if column.content is Content.WORDS]
    if len(texts) <= 2 and (whole := [column for column in texts if _names_every_song(column, texts)]):
        return whole[0], None
    numbers = [column for column in columns if column.content is Content.NUMBER]
    if len(texts) == 1 and numbers:
        number = min(numbers, key=lambda column: abs(column.index - texts[0].index - 0.5))
        if number.cells[1:] and all(map(_YEAR.fullmatch, number.cells)):
            raise _Doubt("Its numbers may be titles or years.")
        texts.append(number)
    if len(texts) not in (1, 2):
        raise _Doubt(_NO_TITLE)
    return texts[-1], texts[0]


def _names_every_song(column: Column, texts: list[Column]) -> bool:
    """After another column, "Innuendo - Remastered" may be just a title, so there it takes every cell to tell."""
    if column is texts[0]:
        return column.mostly(_names_both)
    return all(map(_names_both, column.cells)) and not any(map(VERSION.search, column.cells))


def _meaning(columns: list[Column], *meanings: Meaning) -> list[Column]:
    return [column for column in columns if column.heading.meaning in meanings]


def _names_both(cell: str) -> bool:
    return bool(re.search(r" [-–—] ", cell))
