"""Whether a guest's phone can play: the request that it would make, and the judging of the answer."""

import http.client
import secrets
import ssl
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import quote, urlencode, urlsplit

from roadie.base.records import Record
from roadie.host.guest import CantAsk, NotInDns, connect_as_guest
from roadie.monitoring.troubles import Finding, explain

PROBE_ID = "roadie.probe"
"""The media server answers for this id without any song."""

_ANSWER_SECONDS = 10
_JUDGED = ("Access-Control-Allow-Origin", "Content-Range")
_ORIGIN = "https://lets.dj"
# Every MP4 file has these bytes in this place.
_RANGE, _EXPECTED = "4-7", b"ftyp"
_CHECK_PROXY = (
    "Check that the proxy at ROADIE_BASE_URL leads to ROADIE_BIND, and that `roadie serve` runs. "
    "Give Caddy the address without a trailing slash."
)
REQUEST_HEADERS = {"Range": f"bytes={_RANGE}", "Origin": _ORIGIN, "User-Agent": "Roadie"}
ENOUGH_BYTES = len(_EXPECTED) + 1


@dataclass(frozen=True, kw_only=True)
class Certificate:
    left_seconds: float
    lifetime_seconds: float


@dataclass(frozen=True)
class Playback:
    finding: Finding
    certificate: Certificate | None = None
    is_known: bool = True

    @property
    def works(self) -> bool:
        return self.is_known and self.finding.verdict != "fail"


# Longer than a try that waits out its timeouts. A dead poller's answer must not stand for long.
PLAYBACK = Record("roadie:checkup:playback", Playback, seconds=40)


def try_playback(base_url: str, token: str, clip_id: str = PROBE_ID) -> Playback:
    url, certificate = urlsplit(base_url), None
    # No cache on the way has seen this address.
    query = urlencode({"t": token, "preview": 1, "try": secrets.token_hex(4)})
    try:
        with closing(connect_as_guest(base_url, _ANSWER_SECONDS)) as connection:
            if isinstance(connection.sock, ssl.SSLSocket):
                certificate = _certificate(connection.sock)
            connection.request("GET", f"{quote(url.path, '/%')}/media/{clip_id}?{query}", headers=REQUEST_HEADERS)
            with connection.getresponse() as response:
                headers, body = {name: response.getheader(name, "") for name in _JUDGED}, response.read(ENOUGH_BYTES)
    except CantAsk as trouble:
        return Playback(Finding("warn", str(trouble), trouble.remedy), is_known=False)
    except NotInDns as trouble:
        return Playback(explain(trouble))
    except ssl.SSLCertVerificationError as error:
        fix = "Renew it, or get one that browsers trust. The proxy's log says why it hasn't."
        return Playback(Finding("fail", f"{base_url} has a bad certificate: {error.verify_message}.", fix))
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        fix = "Check that `roadie serve` and its proxy or tunnel run, and that the name leads to them."
        return Playback(Finding("fail", f"{base_url} can't be reached from here.", fix, str(error)), certificate)
    return Playback(judge_response(base_url, response.status, headers, body), certificate)


def _certificate(connection: ssl.SSLSocket) -> Certificate:
    fields = connection.getpeercert() or {}
    start, end = (ssl.cert_time_to_seconds(str(fields[name])) for name in ("notBefore", "notAfter"))
    return Certificate(left_seconds=end - time.time(), lifetime_seconds=end - start)


def judge_response(base_url: str, status: int, headers: Mapping[str, str], body: bytes) -> Finding:
    allowed = headers.get("Access-Control-Allow-Origin")
    # The media server sends CORS headers with its errors too, which tells them from a proxy's.
    if allowed and status == HTTPStatus.FORBIDDEN:
        fix = "Give the poller and the media server the same ROADIE_MEDIA_TOKEN, and restart both."
        return Finding("fail", f"{base_url} refuses the media token that lets.dj was given.", fix)
    if allowed and status in (HTTPStatus.NOT_FOUND, HTTPStatus.SERVICE_UNAVAILABLE):
        fix = "Mount the workers' storage as the media server's ROADIE_DATA_DIR."
        return Finding("fail", f"{base_url} answered {status}: it can't see the test clip.", fix)
    if status == HTTPStatus.OK and body.startswith(b"\0"):
        return Finding("fail", f"{base_url} ignores Range, so iPhones won't play.", "Have the proxy pass Range on.")
    if status != HTTPStatus.PARTIAL_CONTENT or body != _EXPECTED:
        return Finding("fail", f"{base_url} answered {status}, and not with the test clip.", _CHECK_PROXY)
    if not headers.get("Content-Range", "").startswith(f"bytes {_RANGE}/"):
        return Finding("fail", f"{base_url} sends a wrong Content-Range.", "Have the proxy leave that header alone.")
    if allowed not in ("*", _ORIGIN):
        fix = "Have the proxy neither add nor remove Access-Control-* headers."
        return Finding("fail", f"{base_url} sends Access-Control-Allow-Origin: {allowed or '(nothing)'}.", fix)
    if not base_url.startswith("https:"):
        fix = "For a party, set ROADIE_BASE_URL to a public HTTPS address."
        return Finding("warn", f"Songs play at {base_url}, which a guest's phone can't open.", fix)
    return Finding("ok", f"Songs play at {base_url}.")
