"""Serves the forum's endpoints on loopback, from a thread."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from sandbox.discourse.api import Api
from sandbox.discourse.forum import Forum


class DiscourseServer:
    """`with DiscourseServer() as discourse:` gives `discourse.url`, `.forum` and `.api`."""

    def __init__(self, forum: Forum | None = None, *, subfolder: str = "") -> None:
        self.forum = forum or Forum()
        self.api = Api(self.forum, subfolder=subfolder)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self.api))
        self.url = f"http://127.0.0.1:{self._server.server_port}{subfolder}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), name="discourse", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self.forum.bus.close()
        self._server.server_close()


def _handler_for(api: Api) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            response = api.respond(self.command, self.path, dict(self.headers), body)
            # A client that stops hangs up on its long poll.
            with suppress(ConnectionError):
                self.send_response(response.status)
                for name, value in response.headers.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(response.body)))
                self.end_headers()
                self.wfile.write(response.body)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, format: str, *args: object) -> None:
            """`Api.visits` is the log."""

    return Handler
