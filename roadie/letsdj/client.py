"""The HTTP client for lets.dj. It backs off by itself, so callers may simply try again."""

import json
import math
import secrets
import socket
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal
from urllib.parse import quote

import requests
import structlog
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection

from roadie.base import Trouble
from roadie.base.counters import Counters
from roadie.base.logs import redact
from roadie.base.waiting import backoff, retry_after
from roadie.settings.groups import LetsDjSettings, Timings

log = structlog.get_logger()

Call = Literal["poll", "report", "sync"]

PAGE_SIZE = 20
CONNECTIONS = 32
CONNECT_SECONDS = 3
ANSWER_SECONDS = 10
SYNC_ANSWER_SECONDS = 30
QUIET_SECONDS = 60
# A replacement carries the whole library, so a request has time to go out at this rate.
_SLOWEST_BYTES_PER_SECOND = 25_000
_LONGEST_RETRY_AFTER = 600


class LetsDjError(Trouble):
    pass


class Unavailable(LetsDjError):
    """No proper answer came, so the request may or may not have taken effect."""

    def __init__(self, reason: str, retry_in: float) -> None:
        super().__init__(reason)
        self.retry_in = retry_in


class Unreachable(Unavailable):
    """The network gave no answer at all."""


class Refused(LetsDjError):
    def __init__(self, status: int, body: str) -> None:
        self.status = status
        self.is_about_token = status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        fix = " Check ROADIE_SYNC_TOKEN." if self.is_about_token else ""
        super().__init__(f"lets.dj answered {status}: {redact(body)[:300]!r}.{fix}")


@dataclass(frozen=True)
class Page:
    jobs: list[object]
    cancelled: list[str]


@dataclass(frozen=True)
class _Body:
    """Looks at the time just before it is written, since a process can be frozen at any step on the way there."""

    content: bytes
    send_by: float

    def __len__(self) -> int:
        return len(self.content)

    def __iter__(self) -> Iterator[bytes]:
        if time.monotonic() > self.send_by:
            raise Unavailable("the request was too old to send", 0)
        yield self.content


class _Adapter(HTTPAdapter):
    def __init__(self, give_up_seconds: int) -> None:
        self._give_up_seconds = give_up_seconds
        super().__init__(pool_maxsize=CONNECTIONS + 2)

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        """Left alone, the kernel delivers a report whenever a cut network returns, even after the job's outcome."""
        socket_options = list(HTTPConnection.default_socket_options)
        if sys.platform == "linux":
            socket_options.append((socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, self._give_up_seconds * 1000))
        super().init_poolmanager(*arguments, socket_options=socket_options, **options)


class LetsDj:
    def __init__(self, settings: LetsDjSettings, timings: Timings, counters: Counters | None = None) -> None:
        self._settings = settings
        self._retry_seconds = timings.retry_seconds
        self._counters = counters
        self._session = requests.Session()
        # The environment could swap our token for a .netrc login, and reading it crashes forked children on macOS.
        self._session.trust_env = False
        self._session.headers["Authorization"] = f"Bearer {settings.sync_token.get_secret_value()}"
        self._session.mount(settings.api_url, _Adapter(CONNECT_SECONDS))
        self._session.mount(settings.api_url + settings.sync_path, _Adapter(SYNC_ANSWER_SECONDS))
        self._failures: Counter[Call] = Counter()
        self._back_off_until: dict[Call, float] = {}
        self._retry_after_until = 0.0
        self._not_found_at: dict[str, float] = {}

    def poll(self) -> Page:
        answer = self._request("poll", "GET", f"/providers/jobs?max={PAGE_SIZE}")
        jobs, cancelled = answer.get("jobs"), answer.get("cancelled")
        return Page(
            jobs if isinstance(jobs, list) else [],
            [str(job_id) for job_id in cancelled] if isinstance(cancelled, list) else [],
        )

    def report(self, job_id: str, body: dict[str, object], send_by: float = math.inf) -> bool:
        """False if nobody wants the job any more. `send_by` is on the monotonic clock."""
        answer = self._request("report", "POST", f"/providers/jobs/{quote(job_id, safe='')}", body, send_by)
        return answer.get("cancelled") is not True

    def accepts_token(self) -> bool:
        """Reports on a job that doesn't exist, which claims nothing and changes nothing."""
        try:
            self.report(f"token-check-{secrets.token_hex(8)}", {"state": "working"})
        except Refused as refusal:
            if not refusal.is_about_token:
                raise
            return False
        return True

    def sync(self, body: dict[str, object]) -> None:
        self._request("sync", "POST", self._settings.sync_path, body)

    def _request(
        self, call: Call, method: str, path: str, body: object = None, send_by: float = math.inf
    ) -> dict[str, Any]:
        if (wait := self._wait_before(call)) > 0:
            raise Unavailable("backing off after an error", wait)
        content = b"" if body is None else json.dumps(body).encode()
        # The first timeout covers writing the body, and the second whatever the kernel still holds of it.
        upload_seconds = len(content) / _SLOWEST_BYTES_PER_SECOND
        answer_seconds = SYNC_ANSWER_SECONDS if call == "sync" else ANSWER_SECONDS
        try:
            response = self._session.request(
                method,
                self._settings.api_url + path,
                data=None if body is None else _Body(content, send_by),
                headers={} if body is None else {"Content-Type": "application/json"},
                timeout=(CONNECT_SECONDS + upload_seconds, answer_seconds + upload_seconds),
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise self._unavailable(call, "network", str(error)) from None
        answer = self._read(call, response)
        if self._failures.pop(call, 0):
            log.info("lets.dj answers again", call=call)
        return answer

    def _read(self, call: Call, response: requests.Response) -> dict[str, Any]:
        status = response.status_code
        if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUEST_TIMEOUT) or status >= 500:
            until = time.monotonic() + retry_after(response.headers, longest=_LONGEST_RETRY_AFTER)
            self._retry_after_until = max(self._retry_after_until, until)
            raise self._unavailable(call, "server" if status >= 500 else "rate_limit", f"status {status}")
        if call == "report" and status == HTTPStatus.NOT_FOUND and self._is_really_gone(response):
            return {"cancelled": True}
        is_doubtful = status == HTTPStatus.NOT_FOUND or response.content.lstrip().startswith(b"<")
        if 300 <= status < 400 or (call == "report" and is_doubtful):
            # A captive portal's or a proxy's answer says nothing about the request, which must be sent again.
            fix = "check ROADIE_API_URL and any proxy"
            raise self._unavailable(call, "not_json", f"a web page or a redirect, with status {status}; {fix}")
        if status >= 400:
            raise self._refused(call, response)
        with suppress(ValueError):
            if isinstance(answer := response.json() if response.content else {}, dict):
                if not answer.get("ok", not answer.get("error")) and answer.get("cancelled") is not True:
                    raise self._refused(call, response)
                return answer
        raise self._unavailable(call, "not_json", "the answer is not a JSON object")

    def _is_really_gone(self, response: requests.Response) -> bool:
        """A 404 without JSON may be a proxy's. After a minute of those, lets.dj has taken the job back either way."""
        now = time.monotonic()
        self._not_found_at = {url: at for url, at in list(self._not_found_at.items()) if now - at < 5 * QUIET_SECONDS}
        is_json = response.content.lstrip().startswith(b"{")
        return is_json or now - self._not_found_at.setdefault(response.url, now) >= QUIET_SECONDS

    def _refused(self, call: Call, response: requests.Response) -> Refused:
        refusal = Refused(response.status_code, response.text)
        self._count_error(call, "token" if refusal.is_about_token else "refused")
        log.error("lets.dj refused a request", call=call, reason=str(refusal))
        if call == "poll" or (call == "report" and refusal.is_about_token):
            self._back_off(call)
        return refusal

    def _unavailable(self, call: Call, reason: str, detail: str) -> Unavailable:
        self._count_error(call, reason)
        if not self._failures[call]:
            log.warning("lets.dj is not answering properly; backing off", call=call, reason=detail)
        self._back_off(call)
        kind = Unreachable if reason == "network" else Unavailable
        return kind(f"lets.dj is not answering properly: {redact(detail)}", self._wait_before(call))

    def _count_error(self, call: Call, reason: str) -> None:
        if self._counters:
            self._counters.add("letsdj_errors", call=call, reason=reason)

    def _back_off(self, call: Call) -> None:
        self._failures[call] += 1
        wait = backoff(self._failures[call], first=self._retry_seconds / 4, longest=4 * self._retry_seconds)
        self._back_off_until[call] = time.monotonic() + wait

    def _wait_before(self, call: Call) -> float:
        return max(self._back_off_until.get(call, 0), self._retry_after_until) - time.monotonic()
