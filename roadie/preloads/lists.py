"""Turns an owner's arguments, pasted list or file into wishes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from charset_normalizer import from_bytes

from roadie.base import Trouble
from roadie.base.text import counted, one_line, visible
from roadie.model.links import ForeignLink, Link, find_links, parse_link
from roadie.model.voices import split_wishes
from roadie.preloads.chats import chat_entries
from roadie.preloads.columns import Choice, Layout
from roadie.preloads.lines import (
    Dropped,
    Entry,
    file_song,
    playlist_entries,
    songs_in,
    video_in_name,
    without_foreign_links,
)
from roadie.preloads.tables import read_table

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
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "mac_roman"]
_MOST_REMARKS = 20
_DOCUMENTS = {
    b"PK\x03\x04": "a spreadsheet, document or ZIP archive",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "a rich text file",
}
_MARKUP = re.compile(r'\s*(?:<\?xml|<!doctype|<html|\{\s*"|\[\s*\{)', re.IGNORECASE)
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")
_LINE_END = re.compile(r"\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_NO_CHOICE = Choice()


@dataclass(frozen=True)
class Wish:
    line: int
    """Where it stands in the list, counting from 1."""
    text: str
    """The link, or the words to search for."""
    link: Link | None
    problem: str | None
    """Why this line can't be preloaded."""


@dataclass(frozen=True)
class Reading:
    wishes: list[Wish]
    note: str
    """For the owner: which columns were used, and how many rows were dropped and why."""
    table: str = ""
    """The list's text, if it has columns that could be chosen otherwise."""


class SongListError(Trouble):
    """The list as a whole can't be read. The message is fit to show to a user."""


def read_lines(lines: Iterable[str]) -> list[Wish]:
    """One wish for each of a command's arguments."""
    return read_arguments(lines).wishes


def read_arguments(lines: Iterable[str]) -> Reading:
    return _reading(Entry(number, line) for number, line in enumerate(lines, start=1))


def read_text(text: str, name: str = "", choice: Choice = _NO_CHOICE) -> Reading:
    """Reads a pasted list, or the text of the file `name`. Raises UnclearColumns when it takes a `choice`."""
    _check_size(len(text))
    lines = visible(_LINE_END.sub("\n", text)).split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise SongListError(f"The list has over {MAX_LINES:,} lines. Split it into lists of {MAX_WISHES:,} songs.")
    lines = [line[:_MAX_LINE_LENGTH] for line in lines]
    if any(line.lstrip().startswith(("#EXTM3U", "#EXTINF")) for line in lines):
        return _reading(playlist_entries(lines))
    if choice == _NO_CHOICE and (messages := chat_entries(lines)):
        return _reading(messages)
    entries, layout = read_table(lines, choice, is_csv=name.lower().endswith(".csv"))
    return replace(_reading(entries, layout), table=text if layout else "")


def list_name(wishes: list[Wish]) -> str:
    """Tells a list that came from no file from the others."""
    first = next((wish for wish in wishes if not wish.problem), wishes[0]).text
    name = first if len(first) <= 60 else first[:59] + "…"
    return f"{name} and {len(wishes) - 1:,} more" if wishes[1:] else name


def file_text(data: bytes, name: str) -> str:
    """The text of a text, CSV or M3U file."""
    _check_size(len(data))
    for signature, kind in _DOCUMENTS.items():
        if data.startswith(signature):
            raise SongListError(f"{name} is {kind}. Save the list as CSV or plain text.")
    found = from_bytes(data, cp_isolation=_ENCODINGS)
    # The two old code pages often tie, and Windows's is by far the more common.
    if (decoded := found.best()) and decoded.encoding == "mac_roman":
        decoded = next((it for it in found if it.encoding == "cp1252" and it.chaos <= decoded.chaos), decoded)
    if decoded is None or _BINARY.search(text := str(decoded)):
        raise SongListError(f"{name} is not text that Roadie can read. Save the list as CSV or plain text, in UTF-8.")
    if _MARKUP.match(text):
        raise SongListError(f"{name} is XML, HTML or JSON. Save the list as CSV or plain text.")
    return text


def doubt_about_accents(data: bytes, text: str) -> str:
    """The end of a reading's note. Nothing in a file says which old code page it is in."""
    word = next((word for word in re.split(r"[\s,;]+", text) if not word.isascii()), "")
    doubt = f" Roadie had to guess the file's accents, as in “{word[:30]}”. If that is wrong, save it as UTF-8."
    return "" if word.encode() in data or b"\0" in data else doubt


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise SongListError(f"The list is larger than {MAX_BYTES // 1_000_000} MB. Split it into smaller lists.")


def _reading(entries: Iterable[Entry], layout: Layout | None = None) -> Reading:
    """The wishes in order, each once."""
    wishes: dict[object, Wish] = {}
    dropped: dict[Dropped, list[int]] = {}
    remarks: dict[str, list[int]] = {}
    for entry in entries:
        found = [] if entry.dropped else _line_wishes(entry)
        for remark in filter(None, (entry.remark, _left_out(entry.text, found)) if found else ()):
            remarks.setdefault(remark, []).append(entry.line)
        count = len(wishes)
        for wish in found:
            wishes.setdefault(_identity(wish, entry), wish)
        if len(wishes) == count:
            dropped.setdefault(entry.dropped or (Dropped.REPEAT if found else Dropped.NO_SONG), []).append(entry.line)
        if len(wishes) > MAX_WISHES:
            raise SongListError(f"The list has more than {MAX_WISHES:,} songs. Split it into smaller lists.")
    sentences = (f"Read {counted(len(wishes), 'song')}.", layout, _tell_dropped(dropped, "row" if layout else "line"))
    told = [f"{remark} ({_where(lines)})." for remark, lines in remarks.items()]
    told[_MOST_REMARKS:] = [f"There are {len(told) - _MOST_REMARKS:,} more like these."] * (len(told) > _MOST_REMARKS)
    return Reading(list(wishes.values()), " ".join(str(sentence) for sentence in (*sentences, *told) if sentence))


def _left_out(text: str, wishes: list[Wish]) -> str:
    words = split_wishes(text)[0]
    if without_foreign_links(words) != words:
        return "Left out a link to another site"
    if find_links(words) and re.search(r"[^\W\d]", re.sub(r"\S*youtu\S*| and ", "", words)):
        return "Took the link, and not the words beside it"
    is_double = not wishes[0].link and songs_in(words, " and ", " or ", " & ")[1:]
    return "Took as one song what may be two" if is_double else ""


def _where(lines: list[int]) -> str:
    return f"{'lines' if lines[1:] else 'line'} {', '.join(map(str, lines[:5]))}{'…' if lines[5:] else ''}"


def _identity(wish: Wish, entry: Entry) -> object:
    if wish.link:
        return wish.link, split_wishes(wish.text)[1]
    # Two rows that lack a title may mean two songs, so each is reported.
    return wish.line if entry.lacks_title else (wish.text.casefold(), entry.others)


def _tell_dropped(dropped: dict[Dropped, list[int]], noun: str) -> str:
    reasons = [f"{len(lines):,} {why} ({_where(lines)})" for why, lines in dropped.items()]
    total = sum(map(len, dropped.values()))
    return f"Dropped {counted(total, noun)}: {', '.join(reasons)}." if total else f"Dropped no {noun}s."


def _line_wishes(entry: Entry) -> list[Wish]:
    text = one_line(visible(entry.text))[:_MAX_LINE_LENGTH]
    if len(links := find_links(text)) > 1:
        return [Wish(entry.line, link.url + split_wishes(text)[1], link, None) for link in links]
    return [_wish(entry, text)] if any(map(str.isalnum, text)) else []


def _wish(entry: Entry, text: str) -> Wish:
    words = split_wishes(text)[0]
    words, key = without_foreign_links(words), text[len(words) :]
    try:
        link = parse_link(words) or video_in_name(words)
    except ForeignLink as error:
        return Wish(entry.line, text, None, str(error))
    if link:
        return Wish(entry.line, words + key, link, None)
    if len(text := file_song(words) + key) > MAX_WORDS_LENGTH:
        problem = f"That line is longer than {MAX_WORDS_LENGTH} characters. Put each song on a line of its own."
        return Wish(entry.line, text[:MAX_WORDS_LENGTH] + "…", None, problem)
    problem = "That row has an artist but no title. Add the song's title or a YouTube link."
    return Wish(entry.line, text, None, problem if entry.lacks_title else None)
