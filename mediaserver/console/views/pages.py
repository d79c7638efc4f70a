"""The answers that a resource gives: a page, one page of a long list, somewhere to go, or what went wrong."""

import math
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Generic, Self, TypeVar
from urllib.parse import urlencode

import falcon
import structlog
from falcon import Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from redis import RedisError
from rich.filesize import decimal

from mediaserver.console.access.visit import Visit
from roadie.base.text import clock, counted, span
from roadie.library.songbook import as_typed
from roadie.model.failures import POLICIES, Cause, Failure
from roadie.model.links import Link
from roadie.model.tracks import split_remarks
from roadie.monitoring.troubles import TROUBLES, explain
from roadie.services import Services

log = structlog.get_logger()

T = TypeVar("T")

PAGE_SIZE = 50

_TINTS = 6
_RETRY_SECONDS = 2


@dataclass
class View:
    """A Falcon resource of the console."""

    services: Services


def ago(seconds: float) -> str:
    return "just now" if seconds < 60 else f"{span(seconds)} ago"


def tint(external_id: str) -> int:
    """Which colour stands in for a song's missing thumbnail."""
    return zlib.crc32(external_id.encode()) % _TINTS


def link(page: str, /, **query: object) -> str:
    """A relative address, without the parameters that are empty."""
    given = {name: value for name, value in query.items() if value}
    return f"{page}?{urlencode(given)}" if given else page


_templates = Environment(
    loader=PackageLoader("mediaserver.console"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(link=link, split_remarks=split_remarks, as_typed=as_typed)
_templates.filters.update(counted=counted, size=decimal, clock=clock, span=span, ago=ago, tint=tint)
_templates.filters["since"] = lambda moment: ago(time.time() - moment)
_templates.filters["remedy"] = lambda cause: POLICIES[cause].remedy
_templates.filters["watch_url"] = lambda video_id: Link("video", video_id).url


def render(req: Visit, resp: Response, template: str, **values: object) -> None:
    resp.content_type = falcon.MEDIA_HTML
    resp.text = _templates.get_template(template).render(values, session=req.session)


def go_to(req: Visit, resp: Response, address: str) -> None:
    """The page's script is only told the address, so that it can stay where it is."""
    if req.is_from_script:
        resp.media = {"address": address}
    else:
        resp.status, resp.location = falcon.HTTP_303, address


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    last: int
    total: int


def page_of(rows: Sequence[T], wanted: int | None) -> Page[T]:
    """A page past the end gives the last, since the list may have shrunk."""
    last = max(math.ceil(len(rows) / PAGE_SIZE), 1)
    number = min(max(wanted or 1, 1), last)
    return Page(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last, len(rows))


@dataclass(frozen=True)
class Problem:
    status: int
    headline: str
    remedy: str = ""

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, falcon.HTTPError):
            headline = error.title if error.title != error.status else HTTPStatus(error.status_code).phrase
            return cls(error.status_code, headline, error.description or "")
        if isinstance(error, Failure) and error.cause is Cause.BAD_REQUEST:
            return cls(400, error.message)
        found = explain(error)
        return cls(503 if isinstance(error, TROUBLES) else 500, found.text, found.fix)


def show_problem(req: Visit, resp: Response, error: Exception, _params: dict[str, Any]) -> None:
    if (problem := Problem.of(error)).status == 500:
        log.error("request failed", method=req.method, path=req.path, exc_info=error)
    resp.status = problem.status
    if isinstance(error, falcon.HTTPError) and error.headers:
        resp.set_headers(error.headers)
    if req.is_from_script:
        resp.media = {"problem": f"{problem.headline.rstrip('.')}. {problem.remedy}".strip()}
    elif isinstance(error, falcon.HTTPRouteNotFound):
        # At an unknown depth, a page's relative links would lead nowhere.
        resp.content_type, resp.text = falcon.MEDIA_TEXT, "The console has no such page."
    else:
        if isinstance(error, RedisError) and req.method == "GET":
            resp.set_header("Refresh", str(_RETRY_SECONDS))
        render(req, resp, "problem.html", problem=problem, can_retry=req.method == "GET")
