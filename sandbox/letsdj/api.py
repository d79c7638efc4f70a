"""The provider's side of lets.dj over HTTP: faults first, then the token, then the call."""

import json
import time
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from sandbox.letsdj import rules
from sandbox.letsdj.faults import Faults
from sandbox.letsdj.records import Answer, Records
from sandbox.serving import Handler


class Api(Handler):
    """One connection."""

    def __init__(self, records: Records, faults: Faults, *connection: Any) -> None:
        self.records, self.faults = records, faults
        self.not_before = 0.0
        super().__init__(*connection)

    def do_GET(self) -> None:  # noqa: N802
        content, arrived_at, delay = self.read_body(), time.monotonic(), self.faults.delay
        if len(content) < int(self.headers.get("Content-Length", 0)):
            # The client hung up part way, and no web server passes that on as a request.
            self.close_connection = True
            return
        self.records.bad_requests.extend(rules.check_retry_after(self.not_before, arrived_at))
        answer = self.faults.answer or self.route(content, arrived_at)
        time.sleep(delay)
        headers = {"Content-Type": answer.content_type}
        if answer.retry_after is not None:
            headers["Retry-After"] = str(answer.retry_after)
            self.not_before = time.monotonic() + answer.retry_after
        self.send(answer.status, answer.text.encode(), headers)

    def do_POST(self) -> None:  # noqa: N802
        self.do_GET()

    def route(self, content: bytes, arrived_at: float) -> Answer:
        if self.headers.get("Authorization") != f"Bearer {self.records.token}":
            return Answer.of(401, error="invalid sync token")
        url = urlsplit(self.path)
        match self.command, url.path.split("/")[1:]:
            case "GET", ["providers", "jobs"]:
                return self.records.answer_poll(dict(parse_qsl(url.query)).get("max"))
            case "POST", ["providers", "jobs", job_id]:
                return self.records.answer_report(unquote(job_id), self.parse(content), arrived_at)
            case "POST", ["providers", "sync"]:
                if hold := self.faults.hold:
                    hold.detain()
                return self.faults.sync_answer or self.records.answer_sync(self.parse(content))
        return Answer.of(404, error="not found")

    def parse(self, content: bytes) -> Any:
        """The JSON body, or None for anything else."""
        try:
            return json.loads(content) if self.headers.get_content_type() == "application/json" else None
        except ValueError:
            return None
