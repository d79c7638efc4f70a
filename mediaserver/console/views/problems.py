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
from roadie.library.songs import UnreadableTrack
from roadie.model.failures import Cause, Failure
from roadie.monitoring import troubles
from roadie.preloads.batches import UnreadableBatch

log = structlog.get_logger()


@dataclass(frozen=True)
class Problem:
    status: int
    headline: str
    remedy: str = ""

    @classmethod
    def of(cls, failure: Failure) -> Self:
        if failure.cause is Cause.BAD_REQUEST:
            return cls(400, failure.message)
        return cls(503, failure.message, failure.policy.remedy)


def explain(error: Exception) -> Problem | None:
    """None for a bug."""
    match error:
        case falcon.HTTPError():
            headline = error.title if error.title != error.status else HTTPStatus(error.status_code).phrase
            return Problem(error.status_code, headline, error.description or "")
        case RedisError():
            headline, remedy = troubles.explain(error)
            return Problem(503, headline, f"{remedy} Songs that are in the library still play at the party.")
        case Failure():
            return Problem.of(error)
        case OSError():
            return Problem.of(Failure.of_disk(error))
        case UnreadableTrack():
            return Problem(409, "A song can't be read", f"{error}. Run `roadie library verify`.")
        case UnreadableBatch():
            return Problem(409, "This list can't be read", f"{error}.")
    return None


def show(req: Visit, resp: Response, error: Exception, _params: dict[str, Any]) -> None:
    if (problem := explain(error)) is None:
        log.error("request failed", method=req.method, path=req.path, exc_info=error)
        problem = Problem(500, "The console ran into a bug of its own", "Report it, with the media server's log.")
    resp.status = problem.status
    if isinstance(error, falcon.HTTPError) and error.headers:
        resp.set_headers(error.headers)
    if req.is_from_script:
        resp.media = {"problem": f"{problem.headline.rstrip('.')}. {problem.remedy}".strip()}
    elif isinstance(error, falcon.HTTPRouteNotFound):
        # At an unknown depth, a page's relative links would lead nowhere.
        resp.content_type, resp.text = falcon.MEDIA_TEXT, "The console has no such page."
    else:
        render(req, resp, "problem.html", problem=problem, can_retry=req.method == "GET")
