"""A table's rows, and what its cells and headings hold."""

import csv
import re
import unicodedata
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
# Words that can stand in a heading, and don't say what it is.
_FILLERS = "s n of and or request wunsch choice video youtube performed made famous de la del du l da do ca hát"
# Titles only where nothing else is said: "What would you like to sing?", but not "Which key do you sing in?".
_WISHES = "sing singing singen cantar chanter request wish wunsch"
_COMPOUND = re.compile(r"(?<=[a-z]{3})(name|title|titel|wunsch|link|url|(?<=video)id|(?<=youtube)id)$")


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


class Meaning(Enum):
    DETAIL = auto()  # Makes no difference to what is sung.
    REMARK = auto()  # Might.
    KEY = auto()
    LINK = auto()
    TITLE = auto()
    ARTIST = auto()
    TITLE_AND_ARTIST = auto()
    SINGER = auto()  # The artist in a songbook, and a guest on a sign-up sheet.
    GUEST = auto()
    BY = auto()
    NAME = auto()  # The title in iTunes, and a guest beside "Song".
    UNKNOWN = auto()


# In order of precedence, so that "Album Artist" is no artist and "Requested by" is a guest. Accents don't count.
_VOCABULARY = {
    Meaning.DETAIL: """album albums genre year date time timestamp duration length composer writer written playlist
        email phone isrc uri number count rating language jahr datum dauer año année fecha альбом アルバム""",
    Meaning.REMARK: "note notes comment comments remarks version bemerkung kommentar notas comentarios commentaire",
    Meaning.KEY: "key pitch transpose semitones tonart tono tonalité",
    Meaning.LINK: "id url link links enlace lien",
    Meaning.TITLE: """title titles song songs track tune título titre titel titolo canción chanson música lied
        canzone brano morceau faixa liedje låt tytuł utwór piosenka şarkı kappale bài lagu название песня трек
        曲 歌名 タイトル 제목 노래 곡""",
    Meaning.ARTIST: """artist artists band artista artistas artiste interpret interpreten intérprete künstler
        artiest wykonawca sanatçı esittäjä grupo groupe исполнитель артист アーティスト 艺人 藝人 아티스트
        歌手 原唱 가수 sĩ penyanyi""",
    Meaning.SINGER: """singer performer who sung sings sänger chanteur cantante cantor zanger""",
    Meaning.GUEST: "your you guest requester requested added submitted chosen first last table dein tu votre",
    Meaning.BY: "by original originally",
    Meaning.NAME: "name names nombre nom nome naam namn navn imię имя tên 名前",
}


@dataclass(frozen=True)
class Heading:
    meaning: Meaning
    words: frozenset[str]
    is_plain: bool
    """Whether every word is one that headings use, which "Zac Brown Band" fails."""

    @property
    def names_song(self) -> bool:
        return self.is_plain and self.meaning in (Meaning.TITLE, Meaning.ARTIST, Meaning.TITLE_AND_ARTIST, Meaning.LINK)


def _words(text: str) -> list[str]:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    words = re.findall(r"[a-z]+|[^\W_a-z]+", unicodedata.normalize("NFC", letters))
    return [part for word in words for part in _COMPOUND.split(word) if part]


_MEANINGS = {word: meaning for meaning, text in _VOCABULARY.items() for word in _words(text)}


_PLAIN = {*_MEANINGS, *_words(_FILLERS)}


# These scripts put no spaces between words.
_UNSPACED = re.compile("|".join(word for word in _MEANINGS if word >= "\u3000"))


def read_heading(cell: str) -> Heading:
    words = frozenset(word for run in _words(cell[:120]) for word in (len(run) < 9 and _UNSPACED.findall(run)) or [run])
    said = {_MEANINGS[word] for word in words if word in _MEANINGS}
    if Meaning.TITLE in said and said & {Meaning.DETAIL, Meaning.REMARK, Meaning.KEY, Meaning.LINK} and len(words) > 4:
        said &= {Meaning.TITLE, Meaning.ARTIST}  # A form's question, which may go on to ask for a link or a key.
    if Meaning.SINGER in said and Meaning.GUEST in said:
        said.remove(Meaning.SINGER)
    elif Meaning.SINGER in said and Meaning.BY in said and "sung" not in words:
        said.add(Meaning.ARTIST)  # "Original singer", "Who is it by?"
    if words & set(_WISHES.split()) and not said & {Meaning.ARTIST, Meaning.NAME} and "who" not in words:
        said.add(Meaning.TITLE)
    meaning = next((meaning for meaning in _VOCABULARY if meaning in said), Meaning.UNKNOWN)
    if meaning is Meaning.TITLE and said & {Meaning.ARTIST, Meaning.SINGER}:
        meaning = Meaning.TITLE_AND_ARTIST
    return Heading(meaning, words, is_plain=meaning is not Meaning.UNKNOWN and words <= _PLAIN)
