"""Does what a guest's phone does: asks the public address for a range, from another origin, with the media token."""

import http.client
import os
import secrets
import ssl
import time
from contextlib import closing, suppress
from urllib.parse import quote, urlencode, urlsplit

import certifi
import structlog
from redis import RedisError

from roadie.host.tunnel import read_tunnel_state
from roadie.letsdj.announcement import Announcement
from roadie.letsdj.sync import stored_announcement
from roadie.monitoring.checks import Topic
from roadie.monitoring.playback import (
    ENOUGH_BYTES,
    PROBE_ID,
    REQUEST_HEADERS,
    Certificate,
    Playback,
    judge_response,
    write_playback,
)
from roadie.monitoring.troubles import Finding
from roadie.services import Services

log = structlog.get_logger()

# In units of ROADIE_RETRY_SECONDS.
_AFTER_SUCCESS = 30
_AFTER_FAILURE = 5

_ANSWER_SECONDS = 10
_JUDGED = ("Access-Control-Allow-Origin", "Content-Range")
_NO_ADDRESS = Finding("fail", "Roadie has no public address yet.", "`roadie doctor` shows why.")


class PlaybackProbe:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._announced: Announcement | None = None
        self._next_at = 0.0
        self._has_failed = False
        self._is_tunnel_down = False
        self.latest: Playback | None = None

    def step(self) -> None:
        try:
            if (announced := stored_announcement(self._services.redis)) != self._announced:
                self._announced, self._next_at = announced, 0
            self._hurry_if_tunnel_dropped()
        except RedisError:
            if not self._announced:
                raise
        if time.monotonic() >= self._next_at:
            self._note(self._try())
        if self.latest:
            with suppress(RedisError):
                write_playback(self._services.redis, self.latest)

    def _hurry_if_tunnel_dropped(self) -> None:
        tunnel, was_down = read_tunnel_state(self._services.redis), self._is_tunnel_down
        self._is_tunnel_down = bool(tunnel and tunnel.trouble)
        if self._is_tunnel_down and not was_down and not self._has_failed:
            self._next_at = 0

    def _try(self) -> Playback:
        playback = try_playback(self._announced) if self._announced else Playback(_NO_ADDRESS)
        # A tunnel in trouble knows the cause better.
        for cause in [] if playback.works else self._services.checks.run(Topic.TUNNEL).get(Topic.TUNNEL, []):
            if cause.is_trouble:
                return Playback(cause, playback.certificate)
        return playback

    def _note(self, playback: Playback) -> None:
        """It takes two failures in a row, since the media server may just be starting."""
        if playback.works or self._has_failed:
            if not playback.works and (not self.latest or self.latest.works):
                log.warning("guests can't play", reason=playback.finding.in_full, remedy=playback.finding.fix)
            elif playback.works and self.latest and not self.latest.works:
                log.info("guests can play again")
            self.latest = playback
        self._has_failed = not playback.works
        wait = _AFTER_SUCCESS if playback.works else _AFTER_FAILURE
        self._next_at = time.monotonic() + wait * self._services.timings.retry_seconds


def try_playback(announced: Announcement) -> Playback:
    """Not with requests, which drops the certificate, and would go through this machine's proxy."""
    base_url = str(announced["baseUrl"])
    url, certificate = urlsplit(base_url), None
    # No cache on the way has seen this address.
    query = urlencode({"t": announced["mediaToken"], "preview": 1, "try": secrets.token_hex(4)})
    try:
        with closing(_connection(url.scheme, url.netloc)) as connection:
            connection.connect()
            if isinstance(connection.sock, ssl.SSLSocket):
                certificate = _certificate(connection.sock)
            connection.request("GET", f"{quote(url.path, '/%')}/media/{PROBE_ID}?{query}", headers=REQUEST_HEADERS)
            with connection.getresponse() as response:
                headers, body = {name: response.getheader(name, "") for name in _JUDGED}, response.read(ENOUGH_BYTES)
    except ssl.SSLCertVerificationError as error:
        fix = "Renew it, or get one that browsers trust. The proxy's log says why it hasn't."
        return Playback(Finding("fail", f"{base_url} has a bad certificate: {error.verify_message}.", fix))
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        fix = "Check that `roadie serve` and its proxy or tunnel run, and that the name leads to them."
        return Playback(Finding("fail", f"{base_url} can't be reached from the poller.", fix, str(error)), certificate)
    return Playback(judge_response(base_url, response.status, headers, body, has_clip=True), certificate)


def _connection(scheme: str, host: str) -> http.client.HTTPConnection:
    if scheme == "http":
        return http.client.HTTPConnection(host, timeout=_ANSWER_SECONDS)
    # The authorities that the doctor trusts.
    context = ssl.create_default_context(cafile=os.environ.get("REQUESTS_CA_BUNDLE") or certifi.where())
    return http.client.HTTPSConnection(host, timeout=_ANSWER_SECONDS, context=context)


def _certificate(connection: ssl.SSLSocket) -> Certificate:
    fields = connection.getpeercert() or {}
    start, end = (ssl.cert_time_to_seconds(str(fields[name])) for name in ("notBefore", "notAfter"))
    return Certificate(left_seconds=end - time.time(), lifetime_seconds=end - start)
