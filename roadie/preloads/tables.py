"""Finds the songs in a table: a CSV export, or rows pasted from a spreadsheet."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from statistics import mode

from roadie.base.text import song_name
from roadie.model.keys import with_key
from roadie.model.tracks import is_youtube_id
from roadie.preloads.cells import Content, Meaning, Row, cell_content, divide, fitted, semitones_in
from roadie.preloads.columns import Choice, Layout, columns_of, find_layout
from roadie.preloads.lines import Dropped, Entry, is_comment, plain_entries, songs_in, without_mark

_DELIMITERS = "\t;,|"
# How many filled rows are enough to recognise a table, title rows included.
_SAMPLE_ROWS = 30
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\w ])"?[\s,;]*', re.IGNORECASE)
_TOTAL = re.compile(r"total[\W\d]*", re.IGNORECASE)
_VAGUE_KEY = re.compile(r"(?:a bit |a little |slightly )?(?:(?P<lower>low|lower|down)|high|higher|up)(?: key)?", re.I)
_SAME_KEY = re.compile(r"[-–±+]?0?|orig\w*\.?(?: key)?|same|normal|standard|none|no|n/a", re.IGNORECASE)


def read_table(lines: list[str], choice: Choice, *, is_csv: bool) -> tuple[list[Entry], Layout | None]:
    """An entry for each filled row, and the columns that were read, if the lines have any."""
    delimiters = _DELIMITERS
    if declared := _SEPARATOR_LINE.fullmatch(lines[0].strip(" ")):
        delimiters, lines = declared[1], ["", *lines[1:]]
    header, delimiter = _find_header(lines, delimiters)
    if not header or len(header.cells) == 1:
        # Commas in typed lines, or under a lone heading, belong to the songs.
        has_commas = (
            is_csv or declared or choice.title or choice.wants_question or _is_pasted_csv(lines)
        ) and not header
        delimiter = _find_delimiter(lines, delimiters if has_commas else delimiters.replace(",", ""))
    rows = list(divide(lines, delimiter or "\t"))
    if choice.has_headings is False:
        header = None
    elif not header and (choice.has_headings or not (choice.title or "1").isdecimal()):
        header = next((row for row in rows if row.line >= _first_line_of_table(rows)), None)
    start = header.line + 1 if header else _first_line_of_table(rows)
    reasons = {row.line: _why_dropped(row, header, start) for row in rows}
    dropped = [Entry(row.line, " ".join(row.filled), dropped=why) for row in rows if (why := reasons[row.line])]
    body = [row for row in rows if not reasons[row.line]]
    if body and delimiter == ",":
        width = len(header.cells) if header else mode(len(row.cells) for row in body)
        body = [fitted(row, lines[row.line - 1], width) for row in body]
    columns = columns_of(header, body)
    if not body or not (delimiter or columns[0].holds_video_ids):
        texts = ((row.line, " ".join(row.filled) if is_csv else lines[row.line - 1]) for row in body)
        return [*dropped, *plain_entries(texts)], None
    layout = find_layout(columns, choice)
    return [*dropped, *_entries(body, layout)], layout


def _find_header(lines: list[str], delimiters: str) -> tuple[Row | None, str | None]:
    """The row that most looks like a header, and the delimiter that shows it."""
    candidates = []
    for delimiter in delimiters:
        rows = list(islice(divide(lines, delimiter), _SAMPLE_ROWS))
        for position, row in enumerate(rows):
            is_first = all(len(above.filled) == 1 < len(row.filled) for above in rows[:position])
            if strength := _header_strength(row, rows[position + 1 :][:5], is_first=is_first):
                candidates.append((strength, row, delimiter))
    return max(candidates, key=lambda found: found[0])[1:] if candidates else (None, None)


def _header_strength(row: Row, below: list[Row], *, is_first: bool) -> tuple[bool, int, int] | None:
    """A header has the words of one, or has words above cells that are something else."""
    if any(cell_content(cell) is not Content.WORDS for cell in row.filled):
        return None
    columns = [column for column in columns_of(row, below) if column.name]
    known = [column for column in columns if column.heading.meaning is not Meaning.UNKNOWN]
    plain = [column for column in known if column.heading.is_plain]
    naming = [column for column in plain if column.heading.names_song]
    contents = [column.content for column in columns]
    telling = {Content.TIME, Content.ADDRESS, Content.ROW_NUMBER}
    if contents.count(Content.WORDS) > 1:
        telling.add(Content.NUMBER)
    # "Meghan Trainor,Title" and "Elton John,Your Song" are songs.
    has_name = any(column.name.istitle() and " " in column.name for column in columns if column not in plain)
    # Google Takeout may put a table about the playlist above the one with its video ids.
    has_ids = any(c.holds_video_ids and (c in known or (is_first and len(columns) > 1)) for c in columns)
    is_header = has_ids or (naming and len(plain) > 1)
    if is_first and not is_header:
        is_lone = bool(naming) and not has_name and not any(c.heading.words & {"your", "band"} for c in naming)
        asks = any(c.name.endswith(("?", "…")) and c.heading.meaning is Meaning.TITLE for c in known)
        differs = len(columns) > (1 if known else 2) and bool(telling.intersection(contents))
        is_header = len(plain) > 1 or is_lone or differs or (len(known) > 1 and (asks or naming))
    return (has_ids, len(naming), len(row.cells)) if is_header else None


def _find_delimiter(lines: list[str], delimiters: str) -> str | None:
    """What divides most rows of a table that has no header."""
    for delimiter in delimiters:
        sample = [row for row in islice(divide(lines, delimiter), _SAMPLE_ROWS) if not is_comment(row.cells[0])]
        divided = [row for row in sample if len(row.cells) > 1 and not _is_prose(lines[row.line - 1], delimiter)]
        if len(divided) * 2 > len(sample):
            return delimiter
    return None


def _is_pasted_csv(lines: list[str]) -> bool:
    """Nobody types every line with a comma that no space follows."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_ROWS))
    return len(sample) > 1 and all(re.search(r",(?! |\d{3}\b)", line) for line in sample)


def _is_prose(line: str, delimiter: str) -> bool:
    """Whether the delimiter is punctuation here, as in "Earth, Wind & Fire - September"."""
    return " - " in line and line.count(delimiter) == line.count(f"{delimiter} ")


def _first_line_of_table(rows: list[Row]) -> int:
    """A title is a lone cell or two at the top, set off from the table by a blank row."""
    for row, following in pairwise(rows[:3]):
        if any(row.cells[1:]) or " - " in row.cells[0] or cell_content(row.cells[0]) is Content.VIDEO_LINK:
            break
        if following.line > row.line + 1 and any(following.cells[1:]):
            return following.line
    return 1


def _why_dropped(row: Row, header: Row | None, start: int) -> Dropped | None:
    if header and row.filled == header.filled:
        return Dropped.HEADINGS
    if row.line < start:
        return Dropped.ABOVE
    if is_comment(row.cells[0]):
        return Dropped.COMMENT
    return Dropped.TOTAL if header and _TOTAL.fullmatch(" ".join(row.cells)) else None


def _entries(rows: list[Row], layout: Layout) -> Iterator[Entry]:
    named, not_understood = (layout.title, layout.artist, layout.video, layout.key), layout.not_understood
    for row in rows:
        unmarked = Row(row.line, [without_mark(row.cells[0]), *row.cells[1:]])
        title, artist, video, key = (unmarked.cell(column.index) if column else "" for column in named)
        if layout.video and video and "/" not in video and (layout.video.holds_video_ids or is_youtube_id(video)):
            video = f"https://youtu.be/{video}"
        links = (cell for cell in (video, *row.cells) if "youtu" in cell.lower())
        link = " ".join(dict.fromkeys(cell for cell in links if cell_content(cell) is Content.VIDEO_LINK))
        # An export's links to other services are no problem while the row also names the song.
        text = link or song_name(artist, title) or video or next((cell for cell in row.cells if "://" in cell), "")
        # "Artist - Title" typed into the artist's cell still names a song, and so may a lone cell under no heading.
        lacks_title = text == artist != "" and " - " not in text and bool(layout.artist and layout.artist.name)
        semitones = semitones_in(key) or semitones_in(f"+{key}")  # A spreadsheet drops the plus.
        ending = with_key("", semitones)
        if vague := _VAGUE_KEY.fullmatch(key):
            # A link has no other version to look for.
            words, semitones = (" lower key", -2) if vague["lower"] else (" higher key", 2)
            ending = with_key("", semitones) if link else words
        unread_key = "" if ending or _SAME_KEY.fullmatch(key) else key
        others = tuple(cell.casefold() for cell in [unread_key, *(row.cell(it.index) for it in not_understood)])
        remark = unread_key and f"Kept the original key, since “{unread_key[:30]}” is no change that Roadie knows"
        for song in [text] if artist else songs_in(text):
            yield Entry(row.line, song and song + ending, lacks_title=lacks_title, others=others, remark=remark)
