"""Reads the cause out of yt-dlp's and ffmpeg's error text."""

import re
from collections.abc import Sequence

from roadie.failures import Cause, Failure

# The first match wins: a rate limit, for one, also says "Video unavailable".
_SIGNS = {
    Cause.DISK_FULL: r"no space left|quota exceeded",
    Cause.STORAGE_UNWRITABLE: r"read-only file system|unable to (open for writing|write data)",
    Cause.RATE_LIMIT: r"try again later|rate-limited|http error 429",
    Cause.BOT_CHECK: r"confirm you.re not a bot|captcha",
    Cause.AGE_GATE: r"confirm your age|age-restricted",
    Cause.REGION: r"available in your country|blocked it in your country|from your location",
    Cause.PRIVATE: r"private video|(video|playlist) is private",
    Cause.MEMBERS_ONLY: r"members-only|channel.s members|premium members|requires payment",
    Cause.NOT_STARTED: r"will begin in|premieres in|premiere will begin",
    # YouTube is refusing this client or this session, and says nothing about the video.
    Cause.EXTRACTOR: r"available on this app|latest version of youtube|content isn.t available",
    Cause.REMOVED: r"(video|is) unavailable|has been removed|(not|no longer|n.t) available|does not exist|unviewable",
    Cause.NO_STREAM: r"no video formats|only images|drm",
    Cause.URL_REFUSED: r"http error 40[34]|http error 410|403 forbidden|ffmpeg exited with",
    Cause.STALLED: r"timed out",
    Cause.NETWORK: r"unable to (download|connect)|connection|http error 5|name resolution|giving up after|ssl",
}
_PATTERNS = {cause: re.compile(sign, re.IGNORECASE) for cause, sign in _SIGNS.items()}
_PREFIX = re.compile(r'^(ERROR: )?(\[[\w:]+\] )?(query ".*"( page \d+)?: |(?<=\] )[^:]*: )?')
_FORMAT_HINT = "Requested format is not available"


def classify(text: str, warnings: Sequence[str] = (), default: Cause = Cause.EXTRACTOR) -> Failure:
    # The prefix holds the video's id or the guest's words, which could look like any sign.
    reason = _PREFIX.sub("", text).replace(_FORMAT_HINT, "No video formats")
    cause = _cause_in(reason) or _cause_in(" ".join(_PREFIX.sub("", warning) for warning in warnings)) or default
    message = "This playlist is private or does not exist." if _is_about_playlist(cause, reason) else ""
    return Failure(cause, message, "; ".join([text, *warnings]))


def _cause_in(text: str) -> Cause | None:
    return next((cause for cause, pattern in _PATTERNS.items() if pattern.search(text)), None)


def _is_about_playlist(cause: Cause, reason: str) -> bool:
    return cause in (Cause.PRIVATE, Cause.REMOVED) and "playlist" in reason
