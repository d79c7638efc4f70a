"""The poller's HTTP port, with `/metrics` and `/healthz`."""

import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from typing import Any

import structlog
from prometheus_client import CollectorRegistry, MetricsHandler
from prometheus_client.registry import Collector
from redis import RedisError

from poller.sweep import Sweeper
from roadie.monitoring.troubles import explain
from roadie.services import Services
from roadie.settings.types import split_bind

log = structlog.get_logger()


@dataclass
class MetricsPort:
    """A taken port never stops the polling. A second poller on one host takes it over when the first one ends."""

    bind: str
    collector: Collector
    trouble: Callable[[], str | None]
    _has_warned: bool = False

    def serve(self) -> None:
        """Returns only if the port can't be had."""
        try:
            server = _Server(self.bind, self.collector, self.trouble)
        except OSError as error:
            if not self._has_warned:
                log.warning("can't listen on ROADIE_METRICS_BIND; polling goes on", bind=self.bind, reason=str(error))
            self._has_warned = True
        else:
            log.info("serving metrics", url=f"http://{self.bind}/metrics")
            server.serve_forever()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, bind: str, collector: Collector, trouble: Callable[[], str | None]) -> None:
        host, port = split_bind(bind)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.registry = CollectorRegistry()
        self.registry.register(collector)
        self.trouble = trouble
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            log.exception("a request to the metrics port failed")


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:  # noqa: N802
        match self.path.partition("?")[0]:
            case "/metrics":
                self.registry = self.server.registry
                super().do_GET()
            case "/healthz":
                trouble = self.server.trouble()
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK, trouble or "ok")
            case _:
                self._answer(HTTPStatus.NOT_FOUND, "This port has /metrics and /healthz.")

    def _answer(self, status: HTTPStatus, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())


def trouble(services: Services, sweeper: Sweeper, loops: Sequence[threading.Thread]) -> str | None:
    """An absent lets.dj or disk doesn't count, since a restart wouldn't bring it back."""
    if ended := [loop.name for loop in loops if not loop.is_alive()]:
        return f"These loops have ended: {', '.join(ended)}."
    try:
        services.redis.ping()
    except RedisError as error:
        return str(explain(error))
    longest_gap = services.timings.poll_seconds + services.timings.lease_seconds
    if sweeper.swept_at is None or time.monotonic() - sweeper.swept_at > longest_gap:
        return "The board has not been swept lately."
    return None
