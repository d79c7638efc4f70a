"""Reads the cause out of yt-dlp's error text."""

import re
from collections.abc import Sequence

from roadie.model.failures import Cause, Failure

_LIMITED = r"try again later|rate-limited|http error 429"
_BLOCKED = r"ip is likely being blocked|skipping player responses"
_ENDED = r"live event has ended|live stream recording is not available"
_UNREACHABLE = r"(unable|failed) to (download|connect)|connection|http error 5|name resolution|giving up after|\bssl"

# The first match wins: a rate limit, for one, also says "Video unavailable".
_IN_ERRORS = {
    Cause.STORAGE_UNWRITABLE: r"unable to (open for writing|write data).*(permission denied|not permitted)",
    Cause.MACHINE: r"unable to (open for writing|write data)",
    Cause.REGION: r"available in your country|blocked it in your country|from your location",
    # Early, because the claimant's name could look like any sign.
    Cause.COPYRIGHT: r"copyright|contains content from",
    Cause.RATE_LIMIT: _LIMITED,
    Cause.BOT_CHECK: rf"confirm you.re not a bot|captcha|{_BLOCKED}",
    Cause.AGE_GATE: r"confirm your age|age-restricted",
    Cause.RESTRICTED_MODE: r"video is restricted|restricted mode|network administrator",
    Cause.PRIVATE: r"private video|(video|playlist) is private",
    Cause.MEMBERS_ONLY: r"members-only|channel.s members|premium members|requires payment",
    Cause.NOT_STARTED: r"will begin in|premieres in|premiere will begin",
    Cause.LIVE: _ENDED,
    # These say nothing about the video, which may well play in a browser.
    Cause.CLIENT_REFUSED: (
        r"available on this app|latest version of youtube|content isn.t available|this video is not available"
        r"|error code: 15\d?\b|playback on other websites|page needs to be reloaded|api page: http error 403"
    ),
    Cause.REMOVED: r"(video|is) unavailable|has been removed|(not|no longer|n.t) available|does not exist|unviewable",
    Cause.NO_STREAM: r"no video formats|only images|drm",
    Cause.URL_REFUSED: r"http error 40[34]|http error 410|403 forbidden|ffmpeg exited with",
    Cause.STALLED: r"timed out",
    Cause.NETWORK: _UNREACHABLE,
}
# When a player, its script or a manifest fails, yt-dlp only warns, and carries on with fewer streams or none.
_SETBACKS = {
    Cause.RATE_LIMIT: _LIMITED,
    Cause.BOT_CHECK: _BLOCKED,
    Cause.CLIENT_REFUSED: r"http error 403",
    Cause.NETWORK: _UNREACHABLE,
    Cause.EXTRACTOR: r"solving failed|failed to parse json|incomplete data|http error|error.* fetching po token",
}
_WITHHELD = {
    Cause.AGE_GATE: r"age-restricted",
    Cause.CLIENT_REFUSED: r"missing a url|require a gvs po token|asked to sign in|no supported javascript runtime",
}
_OWN_WORDS = {
    (Cause.BOT_CHECK, _BLOCKED): "YouTube is blocking the provider's address. Try again later.",
    (Cause.LIVE, _ENDED): "This live stream has ended, and YouTube has no recording of it yet.",
    (Cause.PRIVATE, "playlist"): "This playlist is private or does not exist.",
    (Cause.REMOVED, "playlist"): "This playlist is private or does not exist.",
}
_PREFIX = re.compile(r'^(ERROR: )?(\[[\w:]+\] )?(query ".*"( page \d+)?: |(?<=\] )[^:]*: )?')
_VIDEO_PREFIX = re.compile(r"^\[youtube\] [\w-]{11}: ")
_FORMAT_HINT = "Requested format is not available"


def classify(text: str, warnings: Sequence[str] = ()) -> Failure:
    # The prefix holds the video's id or the guest's words, which could look like any sign.
    reason = _PREFIX.sub("", text).replace(_FORMAT_HINT, "No video formats")
    cause = _cause_in(reason, _IN_ERRORS)
    # In a request's error, the same words would be about the network.
    if cause in (None, Cause.MACHINE) and (failure := Failure.in_output(reason)):
        return failure
    # These tell only what the last player standing said, or that none stood.
    if cause in (None, Cause.NO_STREAM, Cause.CLIENT_REFUSED):
        cause = setback_in(warnings) or _cause_in(_joined(warnings), _WITHHELD) or cause
    messages = (words for (known, sign), words in _OWN_WORDS.items() if known is cause and _has(reason, sign))
    return Failure(cause or Cause.EXTRACTOR, next(messages, ""), "; ".join([text, *warnings]))


def setback_in(warnings: Sequence[str]) -> Cause | None:
    """The trouble that cost an extraction some streams, if it may have passed by the next try."""
    return _cause_in(_joined(warnings), _SETBACKS)


def tells_of_lost_streams(warnings: Sequence[str]) -> bool:
    return bool(setback_in(warnings) or _cause_in(_joined(warnings), _WITHHELD))


def _joined(warnings: Sequence[str]) -> str:
    # A request that fails for good gets a further warning.
    return "\n".join(_VIDEO_PREFIX.sub("", warning) for warning in warnings if "Retrying (" not in warning)


def _cause_in(text: str, signs: dict[Cause, str]) -> Cause | None:
    return next((cause for cause, sign in signs.items() if _has(text, sign)), None)


def _has(text: str, sign: str) -> bool:
    return bool(re.search(sign, text, re.IGNORECASE))
