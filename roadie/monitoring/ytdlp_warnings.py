"""What yt-dlp has warned of lately. A call may succeed in spite of a warning, so no failure would tell the owner."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from redis import Redis

from roadie.base.logs import redact
from roadie.base.text import visible
from roadie.model.failures import NEW_COOKIES, POLICIES, UPGRADE, Cause
from roadie.monitoring.troubles import Finding

PLUGINS_REMEDY = "Check --plugin-dirs in ROADIE_YTDLP_ARGS, and that the PO-token provider runs. See docs/settings.md."

_KEY = "roadie:ytdlp-warning:{}"
_KEPT_SECONDS = 3600
_LONGEST_DETAIL = 300


@dataclass(frozen=True)
class _Kind:
    sign: str
    message: str
    remedy: str


# The first match wins.
_KINDS = {
    "cookies": _Kind(
        r"cookies (are no longer valid|have expired)|cookie file",
        "The cookies for YouTube are not working.",
        NEW_COOKIES,
    ),
    "challenge": _Kind(
        r"solving failed|error solving|challenge solver|javascript runtime",
        "yt-dlp can't solve YouTube's JavaScript challenge, so some streams are missing.",
        UPGRADE,
    ),
    "withheld": _Kind(
        r"sabr|missing a url|require a gvs po token",
        "YouTube is withholding some streams, so songs may be slower to fetch, or less sharp.",
        "Run `roadie upgrade`. If it goes on, add a PO-token provider: see docs/settings.md.",
    ),
    "plugins": _Kind(r"plugin|po token|\[pot", "A plugin of yt-dlp is not working.", PLUGINS_REMEDY),
    "rate_limit": _Kind(
        r"http error 429", "YouTube has refused requests as too many.", POLICIES[Cause.RATE_LIMIT].remedy
    ),
    "other": _Kind("", "yt-dlp gave a warning.", f"If songs fail: {UPGRADE}"),
}
# About one video or one request. If that matters, the job fails and says so.
_PASSING = re.compile(
    r"retrying \(|(unable|failed) to download|download of \S+ failed|youtube said|incomplete data|only images"
    r"|age-restricted|asked to sign in|possibly damaged|drm protected|no title found|skipping player responses",
    re.IGNORECASE,
)
_PREFIX = re.compile(r"^(ERROR: )?\[youtube[\w:]*\] ([\w-]{11}: )?")


class YtdlpWarnings:
    """One key for each kind, which lasts an hour past the last warning of that kind."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def note(self, texts: Iterable[str], host: str) -> list[Finding]:
        """Returns those of a kind that was not already known."""
        details = (redact(_PREFIX.sub("", visible(text)).partition("\n")[0])[:_LONGEST_DETAIL] for text in texts)
        latest = {kind: f"on {host}: {detail}" for detail in details if (kind := _kind_of(detail))}
        return [
            _warning(kind, detail)
            for kind, detail in latest.items()
            if not self._redis.set(_KEY.format(kind), detail, ex=_KEPT_SECONDS, get=True)
        ]

    def recent(self) -> list[Finding]:
        details = zip(_KINDS, self._redis.mget(map(_KEY.format, _KINDS)), strict=True)
        return [_warning(kind, f"in the last hour, {detail!s}") for kind, detail in details if detail]


def _kind_of(detail: str) -> str | None:
    name = next(name for name, kind in _KINDS.items() if re.search(kind.sign, detail, re.IGNORECASE))
    return None if name == "other" and _PASSING.search(detail) else name


def _warning(kind: str, detail: str) -> Finding:
    """None fails, since a warning outlasts its repair."""
    return Finding("warn", _KINDS[kind].message, _KINDS[kind].remedy, detail)
