"""The search pipeline: a guest gets every result in the best order, and a list's line only what it may mean."""

from collections.abc import Callable
from contextlib import suppress

import structlog
from redis import RedisError

from roadie.model import purposes
from roadie.model.failures import Failure
from roadie.model.jobs import Outcome, check_subject
from roadie.model.keys import in_key, key_id, split_key
from roadie.model.name_search import NameSearch, folded
from roadie.model.purposes import Kind
from workers.attempt.attempt import Attempt
from workers.names import Match, match
from workers.names.parts import unknown_words
from workers.names.spelling import squash
from workers.sources.registry import SOURCES
from workers.sources.source import Result, Source

log = structlog.get_logger()

_CHOICES = 3
# How long results that are at hand wait for a later source's.
_PATIENCE_SECONDS = 4


def search(attempt: Attempt) -> Outcome:
    words, semitones = split_key(check_subject(Kind.SEARCH, attempt.lease.subject))
    if attempt.purpose is purposes.LINE:
        results, is_unsure = _for_a_list(attempt, words)
    else:
        results, is_unsure = _for_a_guest(attempt, words, semitones), False
    tracks, index = [in_key(it.track, semitones) for it in results], attempt.services.index
    with suppress(RedisError):
        originals = index.named([it.track for it in results])
        tracks = index.named([in_key(track, semitones) for track in originals]) if semitones else originals
        attempt.services.titles.note(tracks)
    is_miss = attempt.purpose is not purposes.LINE and not any(_answers(words, it) for it in results)
    return Outcome("done", results=tuple(tracks), is_unsure=is_unsure, is_miss=is_miss)


def _answers(words: str, result: Result) -> bool:
    """Being near is not enough: an artist's other songs are near, and answer only a search for the artist alone."""
    name = NameSearch([("", folded(f"{result.candidate.title} {result.candidate.channel or ''}"))])
    has_every_word = name.find(" ".join(unknown_words(words)) or words, within_words=False)
    return bool(result.is_linked or has_every_word or match(words, [result.candidate], word="").sure)


def _for_a_list(attempt: Attempt, words: str) -> tuple[list[Result], bool]:
    """The results, and whether they are unsure. The first source that is sure settles it."""
    near: list[Result] = []
    for source in SOURCES:
        results = _unblocked(attempt, source.search(attempt, words, attempt.settings.search_results))
        if any(it.is_linked for it in results):
            return results, False
        results, found = _ordered(attempt, words, results)
        if found.sure:
            return results[: min(found.sure, _CHOICES)], False
        near += results[: found.near]
    return _ordered(attempt, words, near)[0][:_CHOICES], bool(near)


def _for_a_guest(attempt: Attempt, words: str, semitones: int) -> list[Result]:
    results: list[Result] = []
    for source in SOURCES:
        if not results:
            results = _enough_from(attempt, source, words, semitones)
            continue
        try:
            with attempt.runner.patience(lambda: _PATIENCE_SECONDS):
                results += _enough_from(attempt, source, words, semitones)
        except Failure as failure:
            attempt.sleep(0)  # A cancellation kills the runner too.
            log.warning("a source failed or was slow; answering without it", reason=str(failure))
    copied = {it.copy_of for it in results}
    return [it for it in results if it.track.external_id not in copied]


def _enough_from(attempt: Attempt, source: Source, words: str, semitones: int) -> list[Result]:
    """lets.dj hides the songs that are in the library, so they don't count."""
    services, wanted = attempt.services, attempt.settings.search_results
    count = wanted
    for _ in range(2):
        found = source.search(attempt, words, count)
        dead = _among(services.unplayable.among, found)
        results = [it for it in _unblocked(attempt, found) if it.is_linked or it not in dead]
        owned = _among(services.index.present, results, semitones)
        if (missing := wanted + len(owned) - len(results)) <= 0 or len(found) < count:
            break
        count = len(found) + 2 * missing
    if not any(it.is_linked for it in results):
        results, _match = _ordered(attempt, words, results)
    extra = [it for it in results if it not in owned][wanted:]
    return [it for it in results if it not in extra]


def _ordered(attempt: Attempt, words: str, results: list[Result]) -> tuple[list[Result], Match]:
    settings, candidates = attempt.settings, [it.candidate for it in results]
    found = match(words, candidates, word=settings.added_word, preferred=settings.prefer_channels)
    return [results[place] for place in found.order], found


def _unblocked(attempt: Attempt, results: list[Result]) -> list[Result]:
    blocked = set(map(squash, attempt.settings.block_channels)) - {""}
    return [it for it in results if squash(it.candidate.channel or "") not in blocked]


def _among(look_up: Callable[[list[str]], set[str]], results: list[Result], semitones: int = 0) -> list[Result]:
    by_id = {key_id(it.track.external_id, semitones): it for it in results}
    with suppress(RedisError):
        return [by_id[external_id] for external_id in look_up(list(by_id))] if by_id else []
    return []
