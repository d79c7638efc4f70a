"""The proxy that answers as YouTube, and the one link that all of its downloads share."""

import json
import re
import ssl
import threading
import time
from collections import Counter
from functools import partial
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from sandbox.serving import Handler, Server
from sandbox.youtube import fixtures, listings
from sandbox.youtube.moods import HANG_UP, Mood
from sandbox.youtube.quirks import CRAWL_BYTES_PER_SECOND, STALL_AFTER_BYTES
from sandbox.youtube.videos import HLS_ITAG, STREAMS, TALL_HLS_ITAG, Json, Videos

CHUNK_BYTES = 64 * 1024
HLS_MASTER = f"""#EXTM3U
#EXT-X-STREAM-INF:BANDWIDTH=400000,CODECS="avc1.4d401e,mp4a.40.2",RESOLUTION=640x360,FRAME-RATE=30
itag/{HLS_ITAG}/index.m3u8
"""
TALL_HLS = f"""#EXT-X-STREAM-INF:BANDWIDTH=1100000,CODECS="avc1.4d401f,mp4a.40.2",RESOLUTION=1280x720,FRAME-RATE=30
itag/{TALL_HLS_ITAG}/tall.m3u8
"""
SCRIPT_PATH = "/s/player/0123abcd/player_ias.vflset/en_US/base.js"
SIGN_OUT = {"Set-Cookie": "LOGIN_INFO=; Domain=.youtube.com; Path=/; Expires=Thu, 01 Jan 1970 00:00:01 GMT"}


class YouTube:
    """Serves in a thread for the length of a `with` block. The rates and the latency may change meanwhile."""

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 0,
        mbit: float = 100,
        latency: float = 0.15,
        stream_mbit: float = 0,
        song_seconds: int = 240,
    ) -> None:
        self.mbit, self.latency, self.stream_mbit = mbit, latency, stream_mbit
        self.folder = fixtures.load(song_seconds)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.folder / "cert.pem", self.folder / "key.pem")
        self._server = Server(host, port, partial(_Proxy, self))
        self.url = self._server.url
        self.ytdlp_args = f"--proxy {self.url} --no-check-certificates"
        self.videos = Videos(self.url, self.folder, song_seconds)
        self.titles = self.videos.titles
        self.channels = self.videos.channels
        self.playlists: dict[str, list[str]] = {}
        self.stats: Counter[str] = Counter()
        self.queries: list[str] = []
        """Each search's words, once however many pages it read."""
        self.downloads: Counter[tuple[str, int]] = Counter()
        """Media requests served from byte 0, by video id and itag."""
        self._lock = threading.Lock()
        self._link_free_at = 0.0

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()

    @property
    def mood(self) -> Mood:
        return self.videos.mood

    @mood.setter
    def mood(self, mood: Mood) -> None:
        self.videos.mood = mood

    def expire_urls(self, video_id: str) -> None:
        """Answer 403 to the media URLs of every extraction of this video so far."""
        self.videos.expire_urls(video_id)

    def wait_for_link(self, size: int) -> None:
        with self._lock:
            # The 20 ms of credit keeps late wake-ups from lowering the rate.
            self._link_free_at = max(self._link_free_at, time.monotonic() - 0.02) + size * 8 / (self.mbit * 1e6)
            delay = self._link_free_at - time.monotonic()
        time.sleep(max(0.0, delay))
        if self.stream_mbit:
            time.sleep(size * 8 / (self.stream_mbit * 1e6))


class _Proxy(Handler):
    def __init__(self, youtube: YouTube, *connection: Any) -> None:
        self.youtube, self.videos, self.stats = youtube, youtube.videos, youtube.stats
        super().__init__(*connection)

    def do_CONNECT(self) -> None:  # noqa: N802
        self.send_response(200)
        self.end_headers()
        self.finish()
        self.request = self.youtube.tls.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def finish(self) -> None:
        super().finish()
        if isinstance(self.request, ssl.SSLSocket):
            self.request.close()

    def do_POST(self) -> None:  # noqa: N802
        endpoint = urlsplit(self.path).path.rpartition("/")[2]
        if not (content := self.read_body()):  # Its runner was killed.
            return
        body = json.loads(content)
        if not self.fails(body["context"]["client"]["clientName"] if endpoint == "player" else endpoint):
            self.answer(200, json.dumps(self.innertube(endpoint, body)))

    def do_GET(self) -> None:  # noqa: N802
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        match url.path.split("/")[1:]:
            case ["videoplayback"]:
                self.send_stream(query)
            case ["hls", video_id, extraction, *_, name]:
                self.send_hls(video_id, int(extraction), name)
            case ["vi", *_]:
                self.answer(200, (self.youtube.folder / "still.jpg").read_bytes())
            case ["stats"]:
                self.send(200, json.dumps(self.stats).encode())
            case ["watch"]:
                self.stats[f"watch:{query['v']}"] += 1
                player = self.videos.player(query["v"], "watch page", self.is_signed_in)
                player.pop("streamingData", None)
                data = self.videos.watch_data(query["v"])
                self.answer(200, _page(ytInitialPlayerResponse=player, ytInitialData=data) + self.name_script())
            case ["s", "player", *_]:
                if not self.fails("script"):
                    self.answer(200, "var config = {signatureTimestamp: 20000};")
            case ["playlist"]:
                self.answer(200, _page(ytInitialData=self.playlist(query["list"])))
            case ["embed", *_]:
                context = {"client": {"clientName": "WEB_EMBEDDED_PLAYER", "clientVersion": "2"}}
                self.answer(200, f"<script>ytcfg.set({json.dumps({'INNERTUBE_CONTEXT': context})});</script>")
            case ["" | "tv"]:
                self.answer(200, "<html></html>")
            case _:
                self.answer(404, "")

    def innertube(self, endpoint: str, body: Json) -> Json:
        match endpoint:
            case "player":
                self.stats[f"player:{body['videoId']}"] += 1
                return self.videos.player(body["videoId"], body["context"]["client"]["clientName"], self.is_signed_in)
            case "search":
                self.stats["search"] += 1
                if "continuation" not in body:
                    self.youtube.queries.append(body["query"])
                return listings.search(self.videos, body["query"], int(body.get("continuation", 0)))
            case "resolve_url":
                playlist_id = dict(parse_qsl(urlsplit(body["url"]).query)).get("list", "")
                return {"endpoint": {"browseEndpoint": {"browseId": f"VL{playlist_id}"}}}
            case "browse" if "continuation" in body:
                playlist_id, _, start = body["continuation"].rpartition(":")
                return self.playlist(playlist_id, int(start))
            case "browse":
                return self.playlist(body["browseId"].removeprefix("VL"))
        return self.videos.watch_data(body.get("videoId", ""))

    def playlist(self, playlist_id: str, start: int = 0) -> Json:
        return listings.playlist(self.videos, self.youtube.playlists, playlist_id, start)

    @property
    def account(self) -> str | None:
        cookie = re.search(r"\bLOGIN_INFO=([^;]+)", self.headers.get("Cookie", ""))
        return cookie[1] if cookie else None

    @property
    def is_signed_in(self) -> bool:
        return self.account in self.youtube.mood.accounts

    def name_script(self) -> str:
        """Only where yt-dlp can't do without it. It loads the script once in a process's life."""
        if self.account or "challenge" in self.youtube.mood.treatments.values():
            config = {"PLAYER_JS_URL": SCRIPT_PATH, "DATASYNC_ID": f"{self.account}||"}
            return f"<script>ytcfg.set({json.dumps(config)});</script>"
        return ""

    def fails(self, what: str) -> bool:
        status = self.youtube.mood.outage(what)
        if status == HANG_UP:
            self.close_connection = True
        elif status:
            self.answer(status, "")
        return status is not None

    def answer(self, status: int, content: str | bytes) -> None:
        self.stats["calls"] += 1
        time.sleep(self.youtube.latency)
        headers = SIGN_OUT if self.account and not self.is_signed_in else {}
        self.send(status, content.encode() if isinstance(content, str) else content, headers)

    def send_stream(self, query: dict[str, str]) -> None:
        video_id, itag = query["id"], int(query["itag"])
        for mark in ("dub", "drc"):
            self.stats[mark] += mark in query
        if self.videos.has_expired(video_id, int(query["extraction"])) or time.time() < int(query.get("notbefore", 0)):
            self.answer(403, "")
        else:
            data = self.videos.content(video_id, itag)
            self.send_media(video_id, itag, data, STREAMS[itag].mime.partition(";")[0])

    def send_hls(self, video_id: str, extraction: int, name: str) -> None:
        if self.videos.has_expired(video_id, extraction):
            self.answer(403, "")
        elif name == "master.m3u8":
            if not self.fails("manifest"):
                self.answer(200, HLS_MASTER + (TALL_HLS if self.youtube.mood.offers_hls else ""))
        elif name in ("index.m3u8", "tall.m3u8"):
            self.answer(200, (self.youtube.folder / name).read_bytes())
        elif part := re.fullmatch(r"(index|tall)(\d+)\.ts", name):
            segment = memoryview((self.youtube.folder / name).read_bytes())
            itag = TALL_HLS_ITAG if part[1] == "tall" else HLS_ITAG
            self.send_media(video_id, itag, segment, "video/mp2t", opens_stream=part[2] == "0")
        else:
            self.answer(404, "")

    def send_media(self, video_id: str, itag: int, data: memoryview, mime: str, opens_stream: bool = True) -> None:
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        start = int(asked[1]) if asked else 0
        end = min(int(asked[2]) + 1, len(data)) if asked and asked[2] else len(data)
        if start >= len(data):
            self.answer(416, "")
            return
        if opens_stream and start == 0:
            self.youtube.downloads[video_id, itag] += 1
        headers = {"Content-Type": mime, "Accept-Ranges": "bytes"}
        if asked:
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
        time.sleep(self.youtube.latency / 3)
        self.send_head(206 if asked else 200, end - start, headers)
        stop = min(end, STALL_AFTER_BYTES, len(data) // 2) if video_id == "stalls_____" else end
        self.send_paced(video_id, data[start:stop])
        if stop < end:
            self.rfile.read()  # Silent until one side hangs up.

    def send_paced(self, video_id: str, data: memoryview) -> None:
        crawls = video_id == "crawling___"
        size = CRAWL_BYTES_PER_SECOND // 10 if crawls else CHUNK_BYTES
        for offset in range(0, len(data), size):
            piece = data[offset : offset + size]
            self.youtube.wait_for_link(len(piece))
            if crawls:
                time.sleep(len(piece) / CRAWL_BYTES_PER_SECOND)
            self.wfile.write(piece)
            self.stats[f"bytes:{video_id}"] += len(piece)


def _page(**variables: Json) -> str:
    # As on YouTube, markup in a title must not end the script.
    script = "".join(f"var {name} = {json.dumps(value)};" for name, value in variables.items()).replace("<", r"\u003c")
    return f"<script>{script}</script>"
