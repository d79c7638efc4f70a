"""Checks the public address, by asking for a piece of the test clip as a party's page would."""

from urllib.parse import urlencode

import requests

from roadie.letsdj.announcement import Announcement
from roadie.monitoring.checkups import TEST_CLIP_ID
from roadie.monitoring.responses import ENOUGH_BYTES, REQUEST_HEADERS, judge_response
from roadie.monitoring.troubles import Finding

_ANSWER_SECONDS = 10


def clip_url(announced: Announcement) -> str:
    return f"{announced['baseUrl']}/media/{TEST_CLIP_ID}?{urlencode({'t': announced['mediaToken'], 'preview': 1})}"


def check_address(announced: Announcement, *, has_clip: bool) -> Finding:
    base_url = str(announced["baseUrl"])
    try:
        with requests.get(
            clip_url(announced), headers=REQUEST_HEADERS, timeout=_ANSWER_SECONDS, allow_redirects=False, stream=True
        ) as response:
            body = next(response.iter_content(ENOUGH_BYTES), b"")
    except requests.exceptions.SSLError as error:
        fix = "Serve it with a certificate that browsers trust, such as Caddy gets by itself. Self-signed won't do."
        return Finding("fail", f"{base_url} has no trusted certificate: {_root_cause(error)}", fix)
    except OSError as error:
        fix = "Check that `roadie serve` and its proxy run, that the name resolves, and that the port is open."
        return Finding("fail", f"{base_url} can't be reached from here: {_root_cause(error)}", fix)
    return judge_response(base_url, response.status_code, response.headers, body, has_clip=has_clip)


def _root_cause(error: BaseException) -> BaseException:
    """requests wraps the reason in layers that repeat the address."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
