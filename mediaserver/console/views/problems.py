"""Turns whatever went wrong into a page that names the cause and the remedy."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self

import falcon
import structlog
from falcon import Response
from redis import RedisError

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import render
from roadie.model.failures import Cause, Failure
from roadie.monitoring.troubles import TROUBLES, explain

log = structlog.get_logger()

_RETRY_SECONDS = 2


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


def show(req: Visit, resp: Response, error: Exception, _params: dict[str, Any]) -> None:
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
