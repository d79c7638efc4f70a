"""Divides lines into rows of cells, and tells what kind of thing a column's cells hold."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from roadie.model.keys import split_key
from roadie.model.links import find_links
from roadie.model.tracks import is_youtube_id

_MAX_LINES_IN_A_ROW = 30
_MAX_COLUMNS = 100
_NAME = re.compile(r"(?:[A-Z][a-z]{2,}[-_]?)+\d*|[A-Z\d_-]+")


class Content(Enum):
    NOTHING = auto()
    WORDS = auto()
    NUMBER = auto()
    ROW_NUMBER = auto()
    KEY = auto()
    TIME = auto()
    ADDRESS = auto()
    VIDEO_LINK = auto()
    VIDEO_ID = auto()


_PATTERNS = {
    Content.NUMBER: re.compile(r"#?\d[\d ,]*(?:\.\d*)?\)?"),
    Content.TIME: re.compile(r"\d+[-/.:] ?\d[\d\s.,:/+TZ-]*(?:\D{1,8}[\d:+-]*)?(?: \w{2,4}[\d:+-]*)?"),
    Content.ADDRESS: re.compile(r"(?:\w+://|spotify:|www\.).*|\S+@\S+\.\w+"),
}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def divide(lines: list[str], delimiter: str) -> Iterator[Row]:
    """The rows that aren't blank. A stray quote spoils only its own line."""
    index = 0
    while index < len(lines):
        following = (lines[number] + "\n" for number in range(index, min(index + _MAX_LINES_IN_A_ROW, len(lines))))
        reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:
            cells, length = [re.sub(r'^"([^"]*)"$', r"\1", cell.strip()) for cell in lines[index].split(delimiter)], 1
        # Exportify escapes a comma within a name, because it puts commas between names.
        cells = [" ".join(cell.replace("\\,", ",").split()) for cell in cells[:_MAX_COLUMNS]]
        if any(cells):
            yield Row(index + 1, cells)
        index += length


def fitted(row: Row, line: str, width: int) -> Row:
    """A typed row has a cell too many when a name such as "Earth, Wind & Fire" has no quotes."""
    if len(row.cells) <= width or '"' in line or len(cells := re.split(",(?! )", line)) != width:
        return row
    return Row(row.line, [cell.strip() for cell in cells])


def could_be_video_id(text: str) -> bool:
    """Eleven characters that aren't a name, such as "OneRepublic", or a disc's code."""
    return is_youtube_id(text) and not _NAME.fullmatch(text)


def semitones_in(cell: str) -> int:
    """Of a cell that holds a change of key and nothing else, as "-2" and "down 2" do. Otherwise 0."""
    readings = (split_key(f"_ {word}{cell[:40]}") for word in ("", "key "))
    return next((semitones for rest, semitones in readings if rest == "_"), 0)


def cell_content(cell: str) -> Content:
    if "youtu" in cell.lower() and find_links(cell):
        return Content.VIDEO_LINK
    if could_be_video_id(cell) and cell != cell.lower():
        return Content.VIDEO_ID
    if semitones_in(cell):
        return Content.KEY
    return next((content for content, pattern in _PATTERNS.items() if pattern.fullmatch(cell[:80])), Content.WORDS)


def column_content(cells: Sequence[str]) -> Content:
    """What most of a column's filled cells hold."""
    counts = Counter(map(cell_content, cells))
    if not counts:
        return Content.NOTHING
    if Content.KEY in counts and set(counts) <= {Content.KEY, Content.NUMBER}:
        return Content.KEY
    content = counts.most_common(1)[0][0]
    if content is not Content.NUMBER:
        return content
    if Content.WORDS in counts:
        return Content.WORDS  # Songs called "22" and "1999" can outnumber the rest.
    numbers = [int(re.sub(r"\D", "", cell)[:9] or 0) for cell in cells]
    steps = [after - before for before, after in pairwise(numbers)]
    counts_up = numbers[0] <= 1 or steps.count(1) * 2 > len(steps)
    return Content.ROW_NUMBER if counts_up else content
