"""A song's timed lines, from LRCLIB. Anyone can add to it, so its names and lengths are checked."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version

import requests
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from redis import Redis, RedisError

from roadie.base.records import Record
from roadie.base.text import one_line
from roadie.base.waiting import in_background, on_the_clock, retry_after
from roadie.board.recent import Pace
from roadie.model.failures import Cause, Failure
from roadie.model.name_search import bare_name, typos_between
from roadie.model.tracks import Track, split_remarks
from workers.names.spelling import BRACKETS, FEATURING
from workers.voice.screen import Line

# LRCLIB's own allowance, and a second more because YouTube rounds.
_LENGTHS_DIFFER_BY = 3
_KEPT_SECONDS = 3600
_ANSWER_SECONDS, _PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 15, 20, 600
_FEWEST_LINES = 3
_STAMP = re.compile(r"\[(\d{1,3}):(\d\d)(?:[.:](\d{1,3}))?\]")
_WORDS_STAMP = re.compile(r"<\d+:[\d.:]+>")
_OTHER_ARTISTS = re.compile(r",|;| & | and | x ")


class _Entry(BaseModel):
    title: str | None = Field(None, alias="trackName")
    artist: str | None = Field(None, alias="artistName")
    seconds: float | None = Field(None, alias="duration")
    text: str | None = Field(None, alias="syncedLyrics")


_ENTRIES = TypeAdapter(list[_Entry])


@dataclass(frozen=True)
class Lyrics:
    seconds: float
    lines: tuple[Line, ...]

    def lasts_as_long_as(self, track: Track) -> bool:
        """Or its times are for another recording, as a music video with an intro is."""
        return abs(self.seconds - (track.duration_seconds or 0)) <= _LENGTHS_DIFFER_BY


def look_up(redis: Redis, address: str, track: Track, patience: float = _ANSWER_SECONDS) -> list[Lyrics]:
    """For every recording of this song. Raises Failure if LRCLIB gives no answer in time."""
    if not (address and track.artist):
        return []
    artist = _OTHER_ARTISTS.split(FEATURING.sub("", track.artist))[0]
    title = FEATURING.sub("", BRACKETS.sub("", split_remarks(track.title)[0])).strip()
    name = hashlib.sha256(f"{address} {bare_name(artist)} | {bare_name(title)}".encode()).hexdigest()[:32]
    remembered, pace = Record(f"roadie:cache:lyrics:{name}", list[Lyrics], _KEPT_SECONDS), Pace(redis, "lrclib")

    def ask() -> list[Lyrics]:
        entries = [it for it in _search(address, f"{artist} {title}", pace) if _is_the_song(it, artist, title)]
        every = dict.fromkeys(Lyrics(it.seconds or 0, read_lines(it.text or "")) for it in entries)
        found = [it for it in every if sum(bool(line.text) for line in it.lines) >= _FEWEST_LINES]
        with suppress(RedisError):  # An answer that comes too late for one search still serves the next.
            remembered.write(redis, found)
        return found

    with suppress(RedisError):
        if (known := remembered.read(redis)) is not None:
            return known
        if pace.paused_seconds():
            raise Failure(Cause.LYRICS_SILENT, detail="LRCLIB has asked Roadie to wait")
    try:
        return in_background(ask).result(patience)
    except (TimeoutError, requests.RequestException, ValidationError) as error:
        raise Failure(Cause.LYRICS_SILENT, detail=f"{type(error).__name__}: {error}"[:300]) from None


def _search(address: str, words: str, pace: Pace) -> list[_Entry]:
    headers = {"User-Agent": f"Roadie/{version('letsdj-roadie')}"}
    answer = requests.get(f"{address}/api/search", {"q": words}, headers=headers, timeout=_ANSWER_SECONDS)
    if answer.status_code in (429, 503):
        with suppress(RedisError):
            pace.pause(on_the_clock(retry_after(answer.headers, longest=_LONGEST_PAUSE_SECONDS) or _PAUSE_SECONDS))
    answer.raise_for_status()
    return _ENTRIES.validate_json(answer.content)


def _is_the_song(entry: _Entry, artist: str, title: str) -> bool:
    """Either way round, since a video's two names may have been swapped."""

    def is_alike(ours: str, theirs: str | None) -> bool:
        names = [(theirs or "").partition(" - ")[0], *_OTHER_ARTISTS.split(theirs or "")]
        return any(typos_between(bare_name(ours).split(), bare_name(it).split()) is not None for it in names)

    return any(is_alike(a, entry.artist) and is_alike(b, entry.title) for a, b in ((artist, title), (title, artist)))


def read_lines(text: str) -> tuple[Line, ...]:
    """From LRC, where a chorus may have several stamps, and a stamp with no words ends the line before."""
    lines: dict[float, Line] = {}
    for row in text.splitlines():
        words = one_line(_WORDS_STAMP.sub("", _STAMP.sub("", row)))
        for minutes, seconds, fraction in _STAMP.findall(row):
            start = 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")
            lines.setdefault(start, Line(start, words if any(map(str.isalnum, words)) else ""))
    return tuple(sorted(lines.values()))
