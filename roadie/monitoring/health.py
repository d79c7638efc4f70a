"""Whether a role on this machine is doing its job. It is asked every few seconds, so it loads little."""

import http.client
import socket
from contextlib import closing
from dataclasses import dataclass

from redis import Redis

from roadie.base.connection import connect, redis_time
from roadie.model.jobs import Kind
from roadie.monitoring.forum_status import ForumStatus, read_forum_status
from roadie.monitoring.workers import Roster
from roadie.settings.groups import ForumSwitch, MachineSettings, PollerSettings, ServerSettings, load
from roadie.settings.types import split_bind

_ANSWER_SECONDS = 4
# The forum role reports every second, but a new one first waits out its predecessor's lease.
_FORUM_SILENT_SECONDS = 20
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Health:
    is_good: bool
    detail: str


def health_of(role: str) -> Health:
    match role:
        case "poller":
            return _ask(load(PollerSettings).metrics_bind, "roadie poller", "ROADIE_METRICS_BIND")
        case "serve":
            return _ask(load(ServerSettings).bind, "roadie serve", "ROADIE_BIND")
        case "forum" if not load(ForumSwitch).forum_url:
            return Health(True, "ROADIE_FORUM_URL is not set, so there is no forum to follow.")
        case "forum":
            redis = _redis()
            return judge_forum(read_forum_status(redis), redis_time(redis))
        case _:
            return _find_worker(Kind(role))


def judge_forum(status: ForumStatus | None, now: float) -> Health:
    if status is None or now - status.checked_at > _FORUM_SILENT_SECONDS:
        return Health(False, "The forum role is not running. Start `roadie forum`, or read its log.")
    detail = ": ".join(filter(None, [status.state.replace("_", " "), status.detail]))
    return Health(status.state not in ("refused", "broken"), detail)


def _ask(bind: str, command: str, setting: str) -> Health:
    host, port = split_bind(bind)
    try:
        with closing(http.client.HTTPConnection(_LOOPBACK_FOR.get(host, host), port, _ANSWER_SECONDS)) as connection:
            connection.request("GET", "/healthz")
            response = connection.getresponse()
            body = " ".join(response.read(300).decode(errors="replace").split())
    except (OSError, http.client.HTTPException) as error:
        return Health(False, f"No answer at {bind} ({error}). Start `{command}`, or check {setting}.")
    if response.status != http.client.OK:
        return Health(False, f"{bind} answered {response.status}: {body} Run `roadie doctor`.")
    return Health(True, f"{bind} answers.")


def _find_worker(kind: Kind) -> Health:
    name = f"{kind}@{socket.gethostname()}"
    if any(worker.name == name for worker in Roster(_redis()).workers()):
        return Health(True, f"{name} has checked in.")
    return Health(False, f"{name} has not checked in. Start `roadie worker {kind}`, or read its log.")


def _redis() -> Redis:
    return connect(load(MachineSettings).redis_address)
