"""Whether a role on this machine is doing its job. It is asked every few seconds, so it loads little."""

import http.client
import socket
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from redis import Redis

from roadie.base.connection import connect, redis_time
from roadie.base.records import Record
from roadie.host.tunnel import TUNNEL
from roadie.model.purposes import Pool
from roadie.monitoring.troubles import TROUBLES, Finding, explain
from roadie.monitoring.workers import Workers
from roadie.settings.groups import ForumSwitch, MachineSettings, PollerSettings, ServerSettings, TunnelSwitch, load
from roadie.settings.types import split_bind

_ANSWER_SECONDS = 4
# The forum role reports every second, but a new one first waits out its predecessor's lease.
_FORUM_SILENT_SECONDS = 20
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}

ForumState = Literal["following", "backing_off", "refused", "broken"]


@dataclass(frozen=True)
class ForumStatus:
    state: ForumState
    """`backing_off` mends itself. `refused` (by the forum) and `broken` (on our side) need the owner."""
    detail: str
    """The cause and its remedy, for the owner. It holds no key."""
    checked_at: float
    """On Redis's clock. A living role refreshes it every second."""
    cursor: int | None
    """The highest post id looked at."""


FORUM_STATUS = Record("roadie:forum:status", ForumStatus)


def health_of(role: str) -> Finding:
    try:
        match role:
            case "poller":
                return _ask(load(PollerSettings).metrics_bind, "roadie poller", "ROADIE_METRICS_BIND")
            case "serve":
                return _ask(load(ServerSettings).bind, "roadie serve", "ROADIE_BIND")
            case "forum" if not load(ForumSwitch).forum_url:
                return Finding("ok", "ROADIE_FORUM_URL is not set, so there is no forum to follow.")
            case "forum":
                redis = _redis()
                return judge_forum(FORUM_STATUS.read(redis), redis_time(redis))
            case "tunnel" if not load(TunnelSwitch).tunnel:
                return Finding("ok", "ROADIE_TUNNEL is not set, so there is no tunnel to run.")
            case "tunnel":
                return next(check_tunnel(_redis()))
            case _:
                return _find_worker(Pool(role))
    except TROUBLES as trouble:
        return explain(trouble)


def judge_forum(status: ForumStatus | None, now: float) -> Finding:
    if status is None or now - status.checked_at > _FORUM_SILENT_SECONDS:
        return Finding("fail", "The forum role is not running. Start `roadie forum`, or read its log.")
    detail = ": ".join(filter(None, [status.state.replace("_", " "), status.detail]))
    return Finding("fail" if status.state in ("refused", "broken") else "ok", detail)


def check_tunnel(redis: Redis) -> Iterator[Finding]:
    if state := TUNNEL.read(redis):
        if state.trouble:
            yield Finding("fail", state.trouble, state.remedy, state.detail)
        else:
            yield Finding("ok", f"The tunnel is open at {state.address}.")
    elif load(TunnelSwitch).tunnel:
        yield Finding(
            "fail", "ROADIE_TUNNEL is set, but no tunnel is running.", "Start `roadie tunnel` or `roadie up`."
        )


def _ask(bind: str, command: str, setting: str) -> Finding:
    host, port = split_bind(bind)
    try:
        with closing(http.client.HTTPConnection(_LOOPBACK_FOR.get(host, host), port, _ANSWER_SECONDS)) as connection:
            connection.request("GET", "/healthz")
            response = connection.getresponse()
            body = " ".join(response.read(300).decode(errors="replace").split())
    except (OSError, http.client.HTTPException) as error:
        return Finding("fail", f"No answer at {bind} ({error}). Start `{command}`, or check {setting}.")
    if response.status != http.client.OK:
        return Finding("fail", f"{bind} answered {response.status}: {body} Run `roadie doctor`.")
    return Finding("ok", f"{bind} answers.")


def _find_worker(pool: Pool) -> Finding:
    name = f"{pool}@{socket.gethostname()}"
    if any(worker.name == name for worker in Workers(_redis()).alive()):
        return Finding("ok", f"{name} is running.")
    return Finding("fail", f"{name} has not been heard from. Start `roadie worker {pool}`, or read its log.")


def _redis() -> Redis:
    return connect(load(MachineSettings).redis_address)
