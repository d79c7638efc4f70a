"""Finds the songs that a post asks for."""

import re
from dataclasses import dataclass

from poller.forum.requests.prose import CODE_MARK, own_lines
from roadie.model.links import Link, find_links

# Anything longer is a sentence that happens to start with "request:".
MAX_QUERY_LENGTH = 200

_REQUEST_LINE = re.compile(r"(?:@[\w.-]++[,:]? )*+[*_]{0,3}(?:song )?request[*_]{0,3} ?[:：](.*)", re.IGNORECASE)
# As in ":heart:" or, with a skin tone, ":wave:t3:".
_EMOJI_CODE = re.compile(r"(?<!\w):[a-z0-9_+-]++:(?:t[1-6]:)?")


@dataclass(frozen=True)
class Search:
    """A song asked for by name."""

    query: str


SongRequest = Link | Search


def find_requests(raw: str) -> list[SongRequest]:
    """The YouTube links and `request:` lines outside quotes and code, in the order written and once each."""
    found: dict[SongRequest, SongRequest] = {}
    for line in own_lines(raw):
        for request in _requests_in(line):
            same = Search(request.query.casefold()) if isinstance(request, Search) else request
            found.setdefault(same, request)
    return list(found.values())


def _requests_in(line: str) -> list[SongRequest]:
    # Beside a link, the words only name the song that it points to.
    if links := find_links(line):
        return list(links)
    asked = _REQUEST_LINE.match(" ".join(_EMOJI_CODE.sub(" ", line).split()))
    if not asked:
        return []
    words = (word for word in asked[1].split() if word != CODE_MARK and "://" not in word)
    query = " ".join(words).strip("*_ ")
    return [Search(query)] if 0 < len(query) <= MAX_QUERY_LENGTH else []
