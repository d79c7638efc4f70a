"""The search pipeline: a guest gets every result in the best order, and a list's line only what it may mean."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from redis import RedisError

from roadie.model.jobs import Outcome
from roadie.model.tracks import Track
from workers.attempt.attempt import Attempt
from workers.names import Match, match
from workers.names.spelling import squash
from workers.sources.registry import SOURCES
from workers.sources.source import Result, Source

_CHOICES = 3


def search(attempt: Attempt) -> Outcome:
    outcome = _for_a_list(attempt) if attempt.lease.is_preload else _for_a_guest(attempt)
    with suppress(RedisError):
        attempt.services.titles.note(outcome.results or ())
    return outcome


def _for_a_list(attempt: Attempt) -> Outcome:
    """The first source that is sure settles it."""
    near: list[Result] = []
    for source in SOURCES.values():
        results = _unblocked(attempt, source.search(attempt, attempt.lease.subject, attempt.settings.search_results))
        if any(it.is_linked for it in results):
            return Outcome("done", results=_tracks(results))
        results, found = _ordered(attempt, results)
        if found.sure:
            return Outcome("done", results=_tracks(results[: min(found.sure, _CHOICES)]))
        near += results[: found.near]
    return Outcome("done", results=_tracks(_ordered(attempt, near)[0][:_CHOICES]), is_unsure=bool(near))


def _for_a_guest(attempt: Attempt) -> Outcome:
    results = [it for source in SOURCES.values() for it in _enough_from(attempt, source)]
    return Outcome("done", results=_tracks(results))


def _enough_from(attempt: Attempt, source: Source) -> list[Result]:
    """lets.dj hides the songs that are in the library, so they don't count."""
    services, wanted = attempt.services, attempt.settings.search_results
    count = wanted
    for _ in range(2):
        found = source.search(attempt, attempt.lease.subject, count)
        dead = _among(found, services.board.unplayable)
        results = [it for it in _unblocked(attempt, found) if it.is_linked or it.track.external_id not in dead]
        owned = _among(results, services.index.present)
        if (missing := wanted + len(owned) - len(results)) <= 0 or len(found) < count:
            break
        count = len(found) + 2 * missing
    if not any(it.is_linked for it in results):
        results, _match = _ordered(attempt, results)
    extra = [it for it in results if it.track.external_id not in owned][wanted:]
    return [it for it in results if it not in extra]


def _ordered(attempt: Attempt, results: list[Result]) -> tuple[list[Result], Match]:
    settings, candidates = attempt.settings, [it.candidate for it in results]
    found = match(attempt.lease.subject, candidates, word=settings.added_word, preferred=settings.prefer_channels)
    return [results[place] for place in found.order], found


def _unblocked(attempt: Attempt, results: list[Result]) -> list[Result]:
    blocked = set(map(squash, attempt.settings.block_channels)) - {""}
    return [it for it in results if squash(it.candidate.channel or "") not in blocked]


def _among(results: list[Result], look_up: Callable[[list[str]], set[str]]) -> set[str]:
    with suppress(RedisError):
        return look_up([it.track.external_id for it in results])
    return set()


def _tracks(results: Iterable[Result]) -> tuple[Track, ...]:
    return tuple(it.track for it in results)
