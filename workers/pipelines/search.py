"""The search pipeline."""

from contextlib import suppress

from redis import RedisError

from roadie.model.jobs import Outcome
from workers.attempt.attempt import Attempt
from workers.sources.registry import SOURCES


def search(attempt: Attempt) -> Outcome:
    tracks = tuple(track for source in SOURCES.values() for track in source.search(attempt, attempt.lease.subject))
    with suppress(RedisError):
        attempt.services.titles.note(tracks)
    return Outcome("done", results=tracks)
