"""Turns an owner's arguments, pasted list or file into wishes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from charset_normalizer import from_bytes

from roadie.base.text import one_line, visible
from roadie.base.trouble import Trouble
from roadie.model.links import ForeignLink, Link, find_links, parse_link
from roadie.preloads.tables import Entry, numbered, read_table

MAX_WISHES = 5000
# Room for MAX_WISHES rows of the wordiest exports, which take about 1 KB each.
MAX_BYTES = 8_000_000
MAX_WORDS_LENGTH = 200
# Blank lines and comments make no wishes, so they need a bound of their own.
MAX_LINES = 10 * MAX_WISHES
# Longer than any export's row. The rest of a line is not looked at.
_MAX_LINE_LENGTH = 4000

# A few song names are too little text to tell similar code pages apart, and with each one
# that is added, more good UTF-8 files are taken for it.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_DOCUMENTS = {
    b"PK\x03\x04": "a spreadsheet, document or ZIP archive",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "a rich text file",
}
_MARKUP = re.compile(r'\s*(?:<\?xml|<!doctype|<html|\{\s*"|\[\s*\{)', re.IGNORECASE)
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")
_LINE_END = re.compile(r"\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_LIST_MARK = re.compile(
    r"""^(?: [-*+–—]\s(?:\[[ xX]\]\s)? | [•◦▪‣·●]\s? | \(?\d{1,4}\)\s? | \d{1,4}\.(?:\s|(?=[^\W\d]))
           | \d{1,4}\s[-–]\s(?=http|.*\s[-–]\s)  # not "311 - Amber"
        )""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"#+(?: |$)|```")
_MEDIA_FILE = re.compile(r"(?:.*[/\\])?(?P<stem>[^/\\]+)\.(?:mp[34]|m4[av]|flac|ogg|opus|wav|wma|aac|mkv|webm)", re.I)


@dataclass(frozen=True)
class Wish:
    line: int
    """Where it stands in the list, counting from 1."""
    text: str
    """The link, or the words to search for."""
    link: Link | None
    problem: str | None
    """Why this line can't be preloaded."""


class SongListError(Trouble):
    """The list as a whole can't be read. The message is fit to show to a user."""


def read_lines(lines: Iterable[str]) -> list[Wish]:
    """One wish for each of a command's arguments."""
    return _wishes(numbered(lines))


def read_text(text: str) -> list[Wish]:
    """The wishes in a pasted list: plain lines, or rows from a spreadsheet."""
    _check_size(len(text))
    return _wishes(_entries(text, is_csv=False))


def read_file(data: bytes, name: str) -> list[Wish]:
    """The wishes in a text, CSV or M3U file."""
    _check_size(len(data))
    for signature, kind in _DOCUMENTS.items():
        if data.startswith(signature):
            raise SongListError(f"{name} is {kind}. Save the list as CSV or plain text.")
    decoded = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if decoded is None or _BINARY.search(text := str(decoded)):
        raise SongListError(f"{name} is not text that Roadie can read. Save the list as CSV or plain text, in UTF-8.")
    if _MARKUP.match(text):
        raise SongListError(f"{name} is XML, HTML or JSON. Save the list as CSV or plain text.")
    return _wishes(_entries(text, is_csv=name.lower().endswith(".csv")))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise SongListError(f"The list is larger than {MAX_BYTES // 1_000_000} MB. Split it into smaller lists.")


def _entries(text: str, *, is_csv: bool) -> Iterable[Entry]:
    """The list's songs, whatever the list's layout."""
    lines = visible(_LINE_END.sub("\n", text)).split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise SongListError(f"The list has over {MAX_LINES:,} lines. Split it into lists of {MAX_WISHES:,} songs.")
    lines = [line[:_MAX_LINE_LENGTH] for line in lines]
    if any(line.lstrip().startswith(("#EXTM3U", "#EXTINF")) for line in lines):
        return _playlist_entries(lines)
    rows = read_table(lines, is_csv=is_csv)
    entries = numbered(lines) if rows is None else rows
    return (replace(entry, text=_without_list_marks(entry.text)) for entry in entries)


def _without_list_marks(line: str) -> str:
    line = " ".join(line.split())
    return "" if _COMMENT.match(line) else _LIST_MARK.sub("", line)


def _playlist_entries(lines: list[str]) -> Iterator[Entry]:
    """An M3U's entries. One that isn't on YouTube is wished for by its name."""
    name = ""
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line.startswith("#EXTINF"):
            name = line.partition(",")[2].strip()
        elif line and not line.startswith("#"):
            yield Entry(number, name if name and not find_links(line) else line)
            name = ""


def _wishes(entries: Iterable[Entry]) -> list[Wish]:
    """The wishes in order, each once."""
    wishes: dict[Link | str | int, Wish] = {}
    for entry in entries:
        for wish in _line_wishes(entry):
            # Two rows that lack a title may mean two songs, so each is reported.
            wishes.setdefault(wish.link or (wish.line if entry.lacks_title else wish.text.casefold()), wish)
        if len(wishes) > MAX_WISHES:
            raise SongListError(f"The list has more than {MAX_WISHES:,} songs. Split it into smaller lists.")
    return list(wishes.values())


def _line_wishes(entry: Entry) -> list[Wish]:
    text = one_line(visible(entry.text))[:_MAX_LINE_LENGTH]
    if len(links := find_links(text)) > 1:
        return [Wish(entry.line, link.url, link, None) for link in links]
    return [_wish(replace(entry, text=text))] if any(map(str.isalnum, text)) else []


def _wish(entry: Entry) -> Wish:
    number, text = entry.line, entry.text
    try:
        link = parse_link(text)
    except ForeignLink as error:
        return Wish(number, text, None, str(error))
    if link:
        return Wish(number, text, link, None)
    if len(text) > MAX_WORDS_LENGTH:
        problem = f"That line is longer than {MAX_WORDS_LENGTH} characters. Put each song on a line of its own."
        return Wish(number, text[:MAX_WORDS_LENGTH] + "…", None, problem)
    if entry.lacks_title:
        return Wish(number, text, None, "That row has an artist but no title. Add the song's title or a YouTube link.")
    media_file = _MEDIA_FILE.fullmatch(text)
    return Wish(number, media_file["stem"] if media_file else text, None, None)
