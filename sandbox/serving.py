"""The threaded HTTP server that the stand-ins and the party page are built on."""

import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from sandbox.machine import free_port


class Handler(BaseHTTPRequestHandler):
    """Keeps connections alive, answers without Nagle's delay and logs nothing."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def read_body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def send(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_head(status, len(body), headers or {})
        self.wfile.write(body)

    def send_head(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


class Server(socketserver.ThreadingTCPServer):
    """Holds its port from the start, but refuses connections until `start`."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, handler: Callable[..., Handler]) -> None:
        super().__init__((host, port or free_port()), handler, bind_and_activate=False)
        self._thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)
        self._connections: dict[object, socket.socket] = {}
        try:
            self.server_bind()
        except OSError:
            self.server_close()
            raise
        self.port: int = self.server_address[1]
        self.url = f"http://{host}:{self.port}"

    def start(self) -> None:
        self.server_activate()
        self._thread.start()

    def stop(self) -> None:
        """Free the port, and hang up on kept-alive connections too."""
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()
        for connection in list(self._connections.values()):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def process_request(self, request: Any, client_address: Any) -> None:
        # A duplicate, because wrapping a socket in TLS detaches the original.
        self._connections[request] = request.dup()
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self._connections.pop(request).close()
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients hang up mid-answer as a matter of course.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)
