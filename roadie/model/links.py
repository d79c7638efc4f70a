"""Reads YouTube links as people paste them. Only the id is kept, so no pasted address is ever requested."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import SplitResult, parse_qsl, urlsplit

from roadie.model.tracks import is_youtube_id


@dataclass(frozen=True)
class Link:
    kind: Literal["video", "playlist"]
    id: str

    @property
    def url(self) -> str:
        page = "watch?v=" if self.kind == "video" else "playlist?list="
        return f"https://www.youtube.com/{page}{self.id}"


class ForeignLink(ValueError):
    """A link that leads to no YouTube video or playlist. The message is fit to show to a user."""


_SHORT_HOSTS = {"youtu.be", "www.youtu.be"}
_HOSTS = _SHORT_HOSTS | {
    "youtube.com",
    "www.youtube.com",
    "m.youtube.com",
    "music.youtube.com",
    "youtube-nocookie.com",
    "www.youtube-nocookie.com",
}
_VIDEO_FOLDERS = {"watch", "shorts", "embed", "live", "v", "e"}
# Eleven letters long, like an id, but they are the names of players.
_PLAYERS = {"videoseries", "live_stream"}
_PLAYLIST_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{11,79}")
_PLAYLIST_PAGE = re.compile(r"/browse/VL([^/]+)/?")

_WRAPPING = "<>()[]{}\"'`“”‘’«».,;:!?*…。，、！？（）「」\u200b\u200e\u200f\ufeff"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]{0,30}://", re.IGNORECASE | re.ASCII)
# Without a scheme, a dot alone doesn't make an address: "will.i.am" and "Mr.Brightside/Human" are songs.
_BARE_ADDRESS = re.compile(
    r"""//[^/]+[.:] | www\. | spotify:[a-z]+: | localhost[:/] | \d{1,3}(?:\.\d{1,3}){3}[:/]
      | (?:[^/]*[.@])?youtu(?:\.be|be\.com|be-nocookie\.com)
      | [^/]+\.(?:com|net|org)[:/]
      | [^/]+\.(?-i:[a-z]{2,12})(?<!\.i\.am)(?<!\.feat)(?::\d+)?/""",
    re.IGNORECASE | re.VERBOSE,
)
# An address runs to the first character that prose, Markdown or HTML would put after it.
_ADDRESS_IN_PROSE = re.compile(r"(?:(?!,https?://)[A-Za-z0-9_.~:/?#@&=%+;,\\-])+")
_LEAD_IN = re.compile(r"^[^/]*?(?=https?://)|^[^/.]*[:,](?!//)", re.IGNORECASE)
# An id may end in "_" itself, so only what follows its eleventh character closes Markdown's emphasis.
_CLOSING_EMPHASIS = re.compile(r"(?:(?<=/[\w-]{11})|(?<=v=[\w-]{11}))[_~.,;:?]++$")


def parse_link(text: str) -> Link | None:
    """The video or playlist that the first link in `text` names, or None when it is only words.

    Raises ForeignLink when that link leads anywhere else.
    """
    for word in text.split():
        word = word.strip(_WRAPPING)
        if _BARE_ADDRESS.match(word):
            return _read_address(word if word.startswith("//") else f"//{word}")
        if scheme := _SCHEME.search(word):
            return _read_address(word[scheme.start() :])
    return None


def youtube_link(text: str) -> Link | None:
    """Like `parse_link`, where a link to anywhere else is just words."""
    with suppress(ForeignLink):
        return parse_link(text)
    return None


def find_links(text: str) -> list[Link]:
    """The YouTube links in prose or Markdown, in order, each once."""
    found = _ADDRESS_IN_PROSE.findall(text.replace("\\_", "_"))
    addresses = (_CLOSING_EMPHASIS.sub("", address.lstrip("_~")) for address in found)
    links = (youtube_link(_LEAD_IN.sub("", address, count=1)) for address in addresses)
    return list(dict.fromkeys(filter(None, links)))


def _read_address(address: str) -> Link:
    try:
        url = urlsplit(address.replace("&amp;", "&"))
    except ValueError:
        raise ForeignLink("That is not a valid web address. Only YouTube links are accepted.") from None
    if url.scheme not in ("", "http", "https") or not url.hostname:
        raise ForeignLink("That is not a web link. Only YouTube links are accepted.")
    if url.hostname.rstrip(".") not in _HOSTS:
        raise ForeignLink(f"That link leads to {url.hostname[-60:]!r}. Only YouTube links are accepted.")
    if url.netloc.lower().removesuffix(":443") != url.hostname:
        raise ForeignLink("That link has a user name or a port, which YouTube links never do.")

    query = dict(reversed(parse_qsl(url.query)))
    video_id = _video_id(url, query)
    if video_id and is_youtube_id(video_id):
        return Link("video", video_id)
    if video_id:
        # Falling back on its `list=` would turn one mistyped song into hundreds.
        raise ForeignLink("That YouTube link's video id is not 11 letters, digits, - or _. Copy the link again.")
    page = _PLAYLIST_PAGE.fullmatch(url.path)
    playlist_id = page[1] if page else query.get("list", "")
    if _PLAYLIST_ID.fullmatch(playlist_id):
        return Link("playlist", playlist_id)
    raise ForeignLink("That YouTube link names no video or playlist.")


def _video_id(url: SplitResult, query: dict[str, str]) -> str | None:
    # Hand-made links often start their parameters with "&" instead of "?".
    match url.path.partition("&")[0].strip("/").split("/"):
        case [video_id] if (url.hostname or "").rstrip(".") in _SHORT_HOSTS:
            return video_id
        case [folder, video_id] if folder in _VIDEO_FOLDERS and video_id not in _PLAYERS:
            return video_id
        case _:
            return query.get("v")
