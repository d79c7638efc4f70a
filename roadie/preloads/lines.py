"""Takes from a line what isn't part of the song's name: list marks, folders, and links to other sites."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from roadie.model.links import ForeignLink, Link, find_links, parse_link
from roadie.preloads.cells import could_be_video_id

_LIST_MARK = re.compile(
    r"""^(?: [-*+–—]\s(?:\[[ xX]\]\s)? | [•◦▪‣·●]\s? | \(?\d{1,4}\)\s? | \d{1,4}\.(?:\s|(?=[^\W\d]))
           | \d{1,4}\s[-–]\s(?=http|.*\s[-–]\s)  # not "311 - Amber"
           | (?:0[1-9]|1)\s(?=[^-–].*\s[-–]\s)
        )""",
    re.VERBOSE,
)
_LEADING_NUMBER = re.compile(r"(?:# ?)?(\d{1,4}):? (?:[-–] )?")
# Not "# 9 Dream".
_COMMENT = re.compile(r"(?!# \d{1,2}(?: [^a-z]|$))#+(?: |$)|```")
_EXTENSION = re.compile(r"\.(?:mp[34g]|m4[av]|flac|ogg|opus|wav|wma|aac|mkv|webm|avi|mov|cdg)$", re.IGNORECASE)
_ID_IN_NAME = re.compile(
    r"(?:^youtube |---)([\w-]{11})$|\[(?:yt-)?([\w-]{11})\](?:\.f\d+)?$|^([\w-]{11})__.*?__",
)
_PATH = re.compile(r"[/~.]|.*\\|(?:music|songs|karaoke|downloads|videos|mp3)/|.*/\d\d\W|.*\S/\S.*\S/\S", re.IGNORECASE)
# Not the slash of "AC/DC" or "K/DA".
_FOLDERS = re.compile(r".*(?:\\|/(?!(?<=\b\w\w/)\w\w\b|(?<=\b\w/)\w\w\b| ))")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\((\S+)\)")
NAMES_A_SONG = re.compile(r"\S (?:[-–—]|by) \S|youtu")
VERSION = re.compile(r" - .*\b(?:remaster\w*|live|version|edit|(?:re)?mix|mono|from|karaoke)\b", re.IGNORECASE)


class Dropped(StrEnum):
    HEADINGS = "of headings"
    ABOVE = "above the table"
    TOTAL = "of totals"
    COMMENT = "of comments"
    CHATTER = "of chatter"
    NO_SONG = "with no song"
    REPEAT = "repeated"


@dataclass(frozen=True)
class Entry:
    """A list's line or row."""

    line: int
    text: str
    """Its link or words."""
    lacks_title: bool = False
    """Whether it is a row that names an artist and no song."""
    others: tuple[str, ...] = ()
    """Its cells that weren't understood."""
    dropped: Dropped | None = None
    remark: str = ""
    """What the owner should know of its reading, as a sentence without its end."""


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def without_mark(line: str) -> str:
    return _LIST_MARK.sub("", line)


def plain_entries(lines: Iterable[tuple[int, str]]) -> Iterator[Entry]:
    """Lines without their marks. Only its neighbours tell the 3 of "3 Toto - Africa" from that of "3 Doors Down"."""
    texts = {line: " ".join(text.split()) for line, text in lines}
    starts = {line: found for line, text in texts.items() if (found := _LEADING_NUMBER.match(text))}
    numbers = [int(found[1]) for found in starts.values()]
    steps = [after - before for before, after in pairwise(numbers)]
    counts = bool(steps) and sum(abs(step) == 1 for step in steps) * 2 >= len(steps)
    is_numbered = counts and (1 in numbers or len(numbers) > max(4, len(texts) / 2))
    in_order, places = all(step > 0 for step in steps) and len(starts) == len(texts), {0, *numbers}
    for line, text in texts.items():
        found = starts.get(line) if is_numbered else None
        is_counted = found and (in_order or places & {int(found[1]) - 1, int(found[1]) + 1})
        words = text[found.end() :] if found and is_counted else without_mark(text)
        yield from (Entry(line, song) for song in songs_in(words))


def songs_in(text: str, *more_joints: str) -> list[str]:
    """Divided only where each part names a song in full. Words before a comma and a link may describe that link."""
    joints = (" and ", " also ", " + ", " & ") if "youtu" in text else ("; ", " | ", " / ", " + ", ", ", *more_joints)
    for joint in joints:
        parts = text.split(joint)
        is_whole = all(len(NAMES_A_SONG.findall(re.sub(r"\S*youtu\S*", "youtu", part))) == 1 for part in parts)
        # Not "The Beatles - Hello, Goodbye - Remastered", nor "SC8101 - Crosby, Stills - Helpless".
        is_one = joint[0] == "," and (VERSION.search(parts[-1]) or re.match(r"\S*\d\S* - ", text))
        if parts[1:] and is_whole and not is_one:
            return [part.strip(" ,") for part in parts]
    return [text]


def playlist_entries(lines: list[str]) -> Iterator[Entry]:
    """An M3U's entries. One that isn't on YouTube is wished for by its name."""
    name = ""
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line.startswith("#EXTINF"):
            name = line.partition(",")[2].strip()
        elif line and not line.startswith("#"):
            path = line if "://" in line or not _EXTENSION.search(line) else f"./{line}"
            yield Entry(number, line if find_links(line) or video_in_name(line) else name or path)
            name = ""


def video_in_name(text: str) -> Link | None:
    """The video that a downloaded file's name, or a line of yt-dlp's archive, gives by its id."""
    found = _ID_IN_NAME.search(_EXTENSION.sub("", text))
    video_id = found and (found[1] or found[2] or found[3])
    return Link("video", video_id) if video_id and could_be_video_id(video_id) else None


def without_video_id(stem: str) -> str:
    return _ID_IN_NAME.sub("", stem).strip()


def file_song(text: str) -> str:
    """A media file's name without its folders and extension. Any other text is left as it is."""
    if not _EXTENSION.search(text):
        return text
    folders = _FOLDERS.match(text) if _PATH.match(text) else None
    return without_mark(_EXTENSION.sub("", text[folders.end() if folders else 0 :]))


def without_foreign_links(text: str) -> str:
    """What stands beside links to other sites, if anything does. A mistyped YouTube link stays, to be reported."""
    words = _MARKDOWN_LINK.sub(r"\1 \2", text).split()
    kept = [word for word in words if "youtu" in word.lower() or not _is_foreign(word)]
    rest = " ".join(kept).strip(" -–—:|,;")
    return rest if kept != words and any(map(str.isalpha, rest)) and not _EXTENSION.search(text) else text


def _is_foreign(word: str) -> bool:
    try:
        parse_link(word)
    except ForeignLink:
        return True
    return False
