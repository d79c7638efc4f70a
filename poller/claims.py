"""Turns what lets.dj hands out into jobs, or into reasons to refuse them."""

from dataclasses import dataclass

import structlog

from roadie.letsdj.client import Page
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import LAST_PARTY_RANK, PREVIEW_RANK, SEARCH_RANK, Job, Kind, check_subject
from roadie.settings.groups import PollerSettings

log = structlog.get_logger()

_MAX_ID_LENGTH = 512


@dataclass(frozen=True)
class Claims:
    jobs: list[Job]
    refused: dict[str, Failure]
    cancelled: list[str]


def read_page(page: Page, settings: PollerSettings) -> Claims:
    claims = Claims([], {}, [job_id for job_id in page.cancelled if _is_usable_id(job_id)])
    for raw in page.jobs:
        if not isinstance(raw, dict) or type(raw.get("id")) not in (str, int) or not _is_usable_id(str(raw["id"])):
            log.warning("ignoring a job without a usable id, as it can't be reported on")
            continue
        job_id = str(raw["id"])
        try:
            claims.jobs.append(_job(job_id, raw, settings))
        except Failure as failure:
            claims.refused[job_id] = failure
    return claims


def _is_usable_id(job_id: str) -> bool:
    return 0 < len(job_id) <= _MAX_ID_LENGTH and job_id.isprintable()


def _job(job_id: str, raw: dict[str, object], settings: PollerSettings) -> Job:
    match raw.get("kind"):
        case Kind.FETCH:
            song = check_subject(Kind.FETCH, raw.get("externalId"))
            return Job(job_id, Kind.FETCH, song, _rank(raw.get("position")), settings.fetch_timeout_seconds)
        case Kind.PREVIEW:
            song = check_subject(Kind.PREVIEW, raw.get("externalId"))
            return Job(job_id, Kind.PREVIEW, song, PREVIEW_RANK, settings.preview_timeout_seconds)
        case Kind.SEARCH:
            term = check_subject(Kind.SEARCH, raw.get("term"))
            return Job(job_id, Kind.SEARCH, term, SEARCH_RANK, settings.search_timeout_seconds)
        case unknown:
            raise Failure(Cause.BAD_REQUEST, f"This provider doesn't know jobs of the kind {ascii(unknown)[:40]}.")


def _rank(position: object) -> float:
    if position is None:
        return LAST_PARTY_RANK
    if isinstance(position, bool) or not isinstance(position, int | float) or position != position:
        raise Failure(Cause.BAD_REQUEST, "The song's position in the queue is not a number.")
    return float(max(-LAST_PARTY_RANK, min(position, LAST_PARTY_RANK)))
