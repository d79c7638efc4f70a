"""A loopback stand-in for LRCLIB's search. Like the real one it can be slow, limiting or wrong."""

import json
import re
import time
import unicodedata
from functools import partial
from itertools import cycle
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from sandbox.serving import Handler, Server
from sandbox.voice import sung_lines

Mood = Literal["fine", "slow", "limiting", "busy", "wrong words", "web page"]

# Whoever timed the words had a copy with a shorter silence at its start.
EARLY_SECONDS = 0.8
_SLOW_SECONDS = 3
_WORDS = {
    ("Tobias Wrenfield", "Gravel Choir"): (
        "Stones in my shoes and a song in my coat",
        "The road keeps the time {and I keep the note}",
        "Sing it, gravel choir, all the long way down from the quarry gate to the lights of town",
    ),
    ("Lê Hạ Vy", "Bến Cũ Đợi Người"): ("Chiều xuống bến cũ, nước lặng lẽ trôi", "Người ở phương nào, có nhớ tôi"),
    ("顾远舟", "旧码头"): ("旧码头的灯还亮着", "我把没说完的话都交给了慢慢涨起来的潮水和风"),
    ("ليلى السراج", "نجمة البحر"): ("يا نجمة البحر، دلّيني على الطريق", "الليل طويل والموج صديق!"),
}


class Lrclib:
    """Serves in a thread for the length of a `with` block."""

    def __init__(self, song_seconds: float) -> None:
        self.mood: Mood = "fine"
        self.requests: list[tuple[str, str]] = []
        """Each one's words and User-Agent."""
        self.song_seconds = song_seconds
        self._server = Server("127.0.0.1", 0, partial(_Api, self))
        self.url = self._server.url

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()

    def search(self, query: str) -> list[dict[str, Any]]:
        """Every word must be there. The right entry comes last, after some that users' uploads leave."""
        entries, seconds = [], self.song_seconds
        for (artist, title), words in _WORDS.items():
            if _tokens(query) <= _tokens(f"{artist} {title}"):
                timed, other = self._timed(words), self._timed(("These are some other song's words",))
                entry = partial(_entry, artist, title)
                entries += [entry(seconds, None), entry(seconds + 25, other), entry(None, other)]
                entries += [_entry(f"A Tribute to {artist}", title, seconds, other), entry(seconds + 1, timed)]
        return [it | {"id": number} for number, it in enumerate(entries[:20], start=1)]

    def _timed(self, words: tuple[str, ...]) -> str:
        lines = sung_lines(self.song_seconds)
        if self.mood == "wrong words":
            lines = [(start, start + 1) for start in range(1, int(self.song_seconds), 2)]
        rows = (row for (start, end), text in zip(lines, cycle(words)) for row in ((start, text), (end, "")))
        times = ((divmod(max(at - EARLY_SECONDS, 0), 60), text) for at, text in rows)
        return "\n".join(f"[{minutes:02.0f}:{seconds:05.2f}] {text}" for (minutes, seconds), text in times)


def _entry(artist: str, title: str, seconds: float | None, timed: str | None) -> dict[str, Any]:
    names = {"name": title, "trackName": title, "artistName": artist, "albumName": None}
    return names | {"duration": seconds, "instrumental": False, "plainLyrics": "Words", "syncedLyrics": timed}


def _tokens(text: str) -> set[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return set(re.findall(r"\w+", "".join(it for it in letters if not unicodedata.combining(it))))


class _Api(Handler):
    def __init__(self, lrclib: Lrclib, *connection: Any) -> None:
        self.lrclib = lrclib
        super().__init__(*connection)

    def do_GET(self) -> None:  # noqa: N802
        url, mood = urlsplit(self.path), self.lrclib.mood
        query = dict(parse_qsl(url.query)).get("q", "")
        self.lrclib.requests.append((query, self.headers.get("User-Agent", "")))
        time.sleep(_SLOW_SECONDS * (mood == "slow"))
        if url.path != "/api/search":
            self.send(404, b"")
        elif mood == "limiting":
            self.send(429, b"error code: 1015")
        elif mood == "busy":
            error = {"message": "The server is busy", "name": "ServiceUnavailable", "statusCode": 503}
            self.send(503, json.dumps(error).encode(), {"Retry-After": "5"})
        else:
            self.send(200, b"<html></html>" if mood == "web page" else json.dumps(self.lrclib.search(query)).encode())
