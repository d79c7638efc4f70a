"""Whether a guest's phone can play: the request that it would make, and the judging of the answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from pydantic import TypeAdapter
from redis import Redis

from roadie.monitoring.troubles import Finding

PROBE_ID = "roadie.probe"
"""The media server answers for this id without any song."""

_KEY = "roadie:checkup:playback"
# Longer than a try that waits out its timeouts. A dead poller's answer must not stand for long.
_KEPT_SECONDS = 40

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

    @property
    def works(self) -> bool:
        return self.finding.verdict != "fail"


_PLAYBACK = TypeAdapter(Playback)


def read_playback(redis: Redis) -> Playback | None:
    saved = redis.get(_KEY)
    return _PLAYBACK.validate_json(saved) if saved else None


def write_playback(redis: Redis, playback: Playback) -> None:
    redis.set(_KEY, _PLAYBACK.dump_json(playback), ex=_KEPT_SECONDS)


def judge_response(base_url: str, status: int, headers: Mapping[str, str], body: bytes, *, has_clip: bool) -> Finding:
    allowed = headers.get("Access-Control-Allow-Origin")
    # The media server sends CORS headers with its errors too, which tells them from a proxy's.
    if allowed and (finding := _judge_refusal(base_url, status, has_clip=has_clip)):
        return finding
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


def _judge_refusal(base_url: str, status: int, *, has_clip: bool) -> Finding | None:
    match status:
        case HTTPStatus.FORBIDDEN:
            fix = "Give the poller and the media server the same ROADIE_MEDIA_TOKEN, and restart both."
            return Finding("fail", f"{base_url} refuses the media token that lets.dj was given.", fix)
        case HTTPStatus.NOT_FOUND if not has_clip:
            return Finding("skip", f"{base_url} answers, but no worker made the test clip, so nothing was played.")
        case HTTPStatus.NOT_FOUND | HTTPStatus.SERVICE_UNAVAILABLE:
            fix = "Mount the workers' storage as the media server's ROADIE_DATA_DIR."
            return Finding("fail", f"{base_url} answered {status}: it can't see the test clip.", fix)
    return None
