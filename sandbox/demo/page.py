"""Serves the party page and its small API."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from sandbox.demo.party import Party
from sandbox.letsdj import LetsDj, Refused
from sandbox.serving import Handler, Server

LOOPBACK = "http://127.0.0.1:*"
# Each finds something in the stand-in YouTube's catalogue.
SUGGESTIONS = (
    "Marlow Finch - Paper Lanterns",
    "slow river lower key",
    "diem xua",
    "Winter Kitchen by Ilse Varga",
    "gravel choir",
)
FILES = {
    "/": ("index.html", "text/html"),
    "/party.css": ("party.css", "text/css"),
    "/party.js": ("party.js", "text/javascript"),
}


@contextmanager
def party_page(letsdj: LetsDj, port: int = 0, *, real_youtube: bool = False) -> Iterator[str]:
    """Serve the page for the length of the block, and give its address."""
    server = Server("127.0.0.1", port, partial(_Page, Party(letsdj), real_youtube))
    server.start()
    try:
        yield server.url
    finally:
        server.stop()


class _Page(Handler):
    def __init__(self, party: Party, real_youtube: bool, *connection: Any) -> None:
        self.party, self.real_youtube = party, real_youtube
        super().__init__(*connection)

    @property
    def device(self) -> str:
        """The name that a browser's tab made up for itself."""
        return self.headers.get("X-Device", "")

    def do_GET(self) -> None:  # noqa: N802
        path = urlsplit(self.path).path
        if not self.is_own_page():
            self.send_json(403, error="Open this page at 127.0.0.1.")
        elif path == "/party":
            suggestions = () if self.real_youtube else SUGGESTIONS
            view = self.party.view(self.device)
            self.send_json(200, **view, remoteThumbnails=self.real_youtube, suggestions=suggestions)
        elif path in FILES:
            self.send_file(*FILES[path])
        else:
            self.send_json(404, error="There is no such page.")

    def do_POST(self) -> None:  # noqa: N802
        """The path names the action, and the body is its one argument, as text."""
        argument, party = self.read_body().decode(errors="replace"), self.party
        actions: dict[str, Callable[[str], None]] = {
            "/search": partial(party.search, self.device),
            "/preview": partial(party.preview, self.device),
            "/add": party.add,
            "/remove": party.remove,
        }
        if not self.is_own_page():
            self.send_json(403, error="Only the party page may do that.")
        elif self.path not in actions:
            self.send_json(404, error="There is no such action.")
        else:
            try:
                actions[self.path](argument)
            except Refused as refusal:
                self.send_json(409, error=str(refusal))
            else:
                self.send_json(200)

    def is_own_page(self) -> bool:
        """Other sites that are open in the same browser can reach loopback too."""
        host = self.headers.get("Host", "")
        is_local = host.partition(":")[0] in ("127.0.0.1", "localhost")
        return is_local and self.headers.get("Origin") in (None, f"http://{host}")

    def send_file(self, name: str, content_type: str) -> None:
        images = "https:" if self.real_youtube else LOOPBACK
        headers = {
            "Content-Type": f"{content_type}; charset=utf-8",
            "Content-Security-Policy": f"default-src 'self'; media-src {LOOPBACK}; img-src data: {images}",
        }
        self.send(200, (files("sandbox.demo") / "static" / name).read_bytes(), headers)

    def send_json(self, status: int, **body: object) -> None:
        self.send(status, json.dumps(body).encode(), {"Content-Type": "application/json"})
