"""The search pipeline: a guest gets a row for each song, and a list's line only what it may mean."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Literal

import structlog
from redis import RedisError

from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import MAX_RESULTS, Outcome, check_subject
from roadie.model.keys import KEYS, USUAL_CHANGES, in_key, key_id, split_key
from roadie.model.links import ForeignLink, parse_link
from roadie.model.name_search import Fit, NameSearch, bare_name, folded
from roadie.model.purposes import Kind
from roadie.model.recipes import as_source, named_after, source_of
from roadie.model.tracks import split_remarks
from roadie.model.versions import Misfit, Place, Preferences, Version, by_song, ranked
from roadie.model.voices import GUIDE_VOCAL, Voice, split_voice
from workers.attempt.attempt import Attempt
from workers.names import match
from workers.names.comparing import find_songs
from workers.names.parts import unknown_words
from workers.names.spelling import squash
from workers.pipelines.prefetch import after_sure_search, note_search
from workers.sources.registry import SOURCES
from workers.sources.source import Result, Source
from workers.voice.offers import Offers, can_make, is_real, stored

log = structlog.get_logger()

_CHOICES = 3
# How long results that are at hand wait for a later source's.
_PATIENCE_SECONDS = 4
# The owner's songs come best first, so one that a search names is among these.
_MOST_COMPARED = 30
_ASK_FOR_THE_NAME = "Only YouTube links work here. Please type the song's name and its artist instead."


@dataclass(frozen=True)
class Answer:
    """Songs, each with its versions ranked."""

    named: list[Version]
    """The one song that the search names, if it does."""
    others: list[list[Version]]
    sure: set[str]
    near: set[str]


def search(attempt: Attempt) -> Outcome:
    services, is_for_a_list = attempt.services, attempt.purpose is purposes.LINE
    term, asked = split_voice(whole := check_subject(Kind.SEARCH, attempt.lease.subject))
    term, voice = (term, asked) if asked and can_make(services) else (whole, None)
    words, semitones = split_key(term)
    wish = " guide vocals" * (voice is Voice.LOW)  # There may be a real one.
    note_search(attempt)
    results = _gather(attempt, words + wish, semitones)
    if semitones and any(_is_titled_like_the_end_of(term, it) for it in results):
        words, semitones = term, 0
    is_unsure = False
    if any(it.is_linked for it in results):
        versions, is_unsure = _versions(attempt, results, {}), is_for_a_list and asked is not voice
        if voice:
            named = set() if versions[1:] else {it.id for it in versions}
            versions = _offers(attempt, versions, results).as_asked(named, voice, even_real_ones=True)
        versions = [_in_key(it, semitones) for it in versions]
        is_sure = len(versions) == 1
    else:
        answer = _answer(attempt, words + wish, semitones, results)
        lacks = _lacks_a_real_version(answer, words, results, voice)
        may_search = lacks and can_make(services)
        if may_search and not _offers(attempt, [], results).has_words_to_keep(_sources(answer.named), voice):
            results += _lyric_videos(attempt, words)
        if voice or may_search or (lacks and stored(services, _sources(answer.named), Voice.OFF)):
            answer = _answer(attempt, words + wish, semitones, results, making=voice or "the best")
        versions, is_unsure = _for_a_list(answer) if is_for_a_list else (_for_a_guest(attempt, answer), False)
        is_sure = any(it.id in answer.sure for it in answer.named[:1])
    tracks = [it.track for it in versions]
    with suppress(RedisError):
        index = services.index
        sources = index.named(list(map(as_source, tracks)))
        tracks = index.named(list(map(named_after, sources, tracks)))
        services.titles.note({*sources, *tracks})
    if is_sure and not _among(services.index.present, [tracks[0].external_id]):
        after_sure_search(attempt, tracks[0].external_id)
    is_miss = not is_for_a_list and not any(_answers(words, it) for it in results)
    return Outcome("done", results=tuple(tracks), is_unsure=is_unsure, is_miss=is_miss)


def _is_titled_like_the_end_of(term: str, result: Result) -> bool:
    """As "Jump Up 2" is, which asks for no key."""
    title = bare_name(split_remarks(result.track.title)[0])
    return title.count(" ") > 1 and folded(term).endswith(title)


def _answers(words: str, result: Result) -> bool:
    """Being near is not enough: an artist's other songs are near, and answer only a search for the artist alone."""
    if result.is_linked or result.fit is not None:
        return True
    name = NameSearch([("", folded(f"{result.candidate.title} {result.candidate.channel or ''}"))])
    return bool(name.songs(" ".join(unknown_words(words)) or words) or match(words, [result.candidate], word="").sure)


def _lacks_a_real_version(answer: Answer, words: str, results: list[Result], voice: Voice | None) -> bool:
    if voice is Voice.LOW:
        return not any(GUIDE_VOCAL in it.track.title for it in answer.named)
    if answer.named:
        return not any(map(is_real, answer.named))
    usable = {source_of(it.id) for it in chain(*answer.others) if is_real(it)}
    return not any(_answers(words, it) for it in results if it.id in usable)


def _sources(versions: list[Version]) -> list[Version]:
    return [replace(it, track=as_source(it.track)) for it in versions]


def _offers(attempt: Attempt, versions: list[Version], results: list[Result]) -> Offers:
    """A video's own title says more than the library's name for it, and comes later."""
    return Offers(attempt.services, versions, {it.id: it.candidate for it in results})


def _lyric_videos(attempt: Attempt, words: str) -> list[Result]:
    """And whatever else of the song comes with them, such as its recording."""
    found = []
    for source in SOURCES:
        with _if_it_answers(attempt):
            found += source.search(attempt, words, attempt.settings.search_results, "lyrics")
    return [it for it in _offered(attempt, found) if _answers(words, it)]


@contextmanager
def _if_it_answers(attempt: Attempt) -> Iterator[None]:
    try:
        with attempt.runner.patience(lambda: _PATIENCE_SECONDS):
            yield
    except Failure as failure:
        attempt.sleep(0)  # A cancellation kills the runner too.
        log.warning("a source failed or was slow; answering without it", reason=str(failure))


def _gather(attempt: Attempt, words: str, semitones: int) -> list[Result]:
    """From the library, then from each source. A link, or a list's sure match, spares asking the rest."""
    is_for_a_list, results = attempt.purpose is purposes.LINE, _offered(attempt, _from_library(attempt, words))
    for source in SOURCES:
        if any(it.is_linked for it in results):
            break
        if is_for_a_list:
            results += _offered(attempt, source.search(attempt, words, attempt.settings.search_results))
            answer = _answer(attempt, words, semitones, results)
            # A later source may have the real thing.
            if answer.sure and (semitones or not all(it.is_made for it in answer.named[:1])):
                break
        elif not results:
            results = _enough_from(attempt, source, words, semitones)
        else:
            with _if_it_answers(attempt):
                results += _enough_from(attempt, source, words, semitones)
    return results


def _from_library(attempt: Attempt, words: str) -> list[Result]:
    services = attempt.services
    try:
        link = parse_link(words)
    except ForeignLink as error:
        raise Failure(Cause.BAD_REQUEST, str(error) if "youtu" in words.lower() else _ASK_FOR_THE_NAME) from None
    with suppress(RedisError):
        if link:
            tracks = services.index.get(list(services.index.present([link.id])))
            return [replace(Result.at_home(it, Fit.TITLE), is_linked=True) for it in tracks.values()]
        with services.library_names.current() as names:
            fits = find_songs(names, words, MAX_RESULTS, loosely=attempt.purpose is purposes.LINE)
        lost, files = services.index.lost(), services.collection.behind(list(fits))
        # An earlier release may have stored a singer's track without saying so. Its file then answers for it.
        singers = {key for key, (_, file) in files.items() if Misfit.of(file.as_track(key)).has_singer}
        tracks = services.index.get([it for it in fits if it not in lost and it not in singers])
        return [Result.at_home(as_source(track), fits[key]) for key, track in tracks.items()]
    return []


def _enough_from(attempt: Attempt, source: Source, words: str, semitones: int) -> list[Result]:
    """lets.dj hides the songs that are in the library, so they don't count."""
    count = wanted = attempt.settings.search_results
    for _ in range(2):
        found = source.search(attempt, words, count)
        results = _offered(attempt, found)
        if len(found) < count or found[0].fit is not None:
            break
        hidden = _among(attempt.services.index.present, [key_id(it.id, semitones) for it in results])
        if (missing := wanted + len(hidden) - len(results)) <= 0:
            break
        count = len(found) + 2 * missing
    return results


def _offered(attempt: Attempt, results: list[Result]) -> list[Result]:
    blocked = set(map(squash, attempt.settings.block_channels)) - {""}
    dead = _among(attempt.services.unplayable.among, [it.id for it in results if not it.is_linked])
    return [it for it in results if squash(it.candidate.channel or "") not in blocked and it.id not in dead]


def _answer(
    attempt: Attempt,
    words: str,
    semitones: int,
    results: list[Result],
    making: Voice | Literal["the best"] | None = None,
) -> Answer:
    fits = Counter(it.fit for it in results)
    is_an_artist = fits[Fit.ARTIST] > fits[Fit.TITLE]
    is_browsing = is_an_artist or fits[Fit.FOLDER] > fits[Fit.TITLE]
    at_home = [it for it in results if it.fit is not None]
    at_home.sort(key=lambda it: -1 if is_an_artist and it.fit is Fit.ARTIST else it.fit or 0)
    compared = at_home[:_MOST_COMPARED] + [it for it in results if it.fit is None]
    found = match(words, [it.candidate for it in compared], word=attempt.settings.added_word)
    in_order = [compared[place] for place in found.order]
    ids = [it.id for it in compared]

    titled = [] if is_browsing else [compared[place] for place in found.order if place in found.misfits]
    misfits = {ids[place]: misfit for place, misfit in reversed(found.misfits.items())}
    versions = _versions(attempt, [*titled, *at_home, *in_order], misfits)
    named_ids = set() if is_browsing else {ids[place] for place in found.named}
    sure = set() if is_browsing else {it.id for it in in_order[: found.sure]}
    near = {it.id for it in in_order[: found.near]}

    services, settings = attempt.services, attempt.settings
    marked = _among(services.index.preferred, [it.id for it in versions])
    preferences = Preferences(settings.prefer_discs, settings.prefer_channels, marked)
    if making:
        # Of a title that several artists have sung, and none has as karaoke, the first is likely meant.
        if titled and not named_ids and not any(is_real(it) for it in versions if it.id in misfits):
            named_ids = {it.id for it in versions if it.song == versions[0].song}
        offers = _offers(attempt, versions, results)
        if making == "the best":
            joining = offers.for_a_miss(named_ids)
            versions = [*joining, *(it for it in versions if it not in joining)]
        else:
            versions = offers.as_asked(named_ids, making)
            joining = [it for it in versions if source_of(it.id) in named_ids]
        # Only the owner can say that a made version will do, unless they have before.
        sure |= {it.id for it in joining if it.is_made and it.place is Place.LIBRARY and found.named}
        named_ids, near = named_ids | {it.id for it in joining}, near | {it.id for it in joining}
    change = 0 if semitones else USUAL_CHANGES.get(found.wish, 0)

    def as_asked(song: list[Version]) -> list[Version]:
        made = _made_as_wished(song, change, preferences) if change else []
        if made and song[0].id not in misfits:
            return [*made, *song]
        return ranked([*(_in_key(it, semitones) for it in song), *made], preferences)

    named = as_asked([it for it in versions if it.id in named_ids])
    others = by_song((it for it in versions if it.id not in named_ids), preferences)
    shift = semitones or change
    return Answer(
        named=named,
        others=list(map(as_asked, others)) if shift else others,
        sure={
            *sure,
            *(key_id(it, semitones) for it in sure),
            *(it.id for it in named if change and it.is_made and not making),
        },
        near={*near, *(key_id(it, shift) for it in near)},
    )


def _versions(attempt: Attempt, results: list[Result], misfits: dict[str, Misfit]) -> list[Version]:
    """Each once. A video that the owner has as a file is offered as that file, unless it is in the library."""
    owned = _among(attempt.services.index.present, [it.id for it in results])
    channels = {it.id: it.candidate.channel for it in results if it.candidate.channel}
    copies = {it.copy_of: it.id for it in results if it.copy_of}
    doubles = {video if video not in owned or file in owned else file for video, file in copies.items()}
    versions: dict[str, Version] = {}
    for it in results:
        if (key := it.id) not in versions and key not in doubles:
            place = Place.LIBRARY if key in owned else Place.YOUTUBE if it.fit is None else Place.FILES
            misfit = misfits.get(key) or Misfit.of(it.track, it.candidate.kind)
            versions[key] = Version(it.track, place, misfit, channels.get(key, ""))
    return list(versions.values())


def _in_key(version: Version, semitones: int) -> Version:
    """A video that is in that key already is the real thing."""
    if not semitones:
        return version
    if KEYS[semitones].remark in split_remarks(version.track.title)[1]:
        return replace(version, misfit=version.misfit._replace(faults=0, blemishes=0))
    return replace(version, track=in_key(version.track, semitones))


def _made_as_wished(named: list[Version], semitones: int, preferences: Preferences) -> list[Version]:
    """The best plain version in another key, for someone who asked only for a lower or a higher one."""
    plain = [replace(it, misfit=Misfit.of(it.track, it.misfit.kind)) for it in named]
    return [_in_key(it, semitones) for it in ranked(plain, preferences)[:1] if it.is_made or not any(it.misfit)]


def _for_a_list(answer: Answer) -> tuple[list[Version], bool]:
    """The versions to take or to choose from, and whether it is unsure."""
    if sure := [it for it in chain(answer.named, *answer.others) if it.id in answer.sure]:
        return sure[:_CHOICES], False
    near = [it for it in (*answer.named, *_in_turns(answer.others)) if it.id in answer.near]
    return near[:_CHOICES], bool(near)


def _for_a_guest(attempt: Attempt, answer: Answer) -> list[Version]:
    named, others = answer.named, answer.others
    every = list(chain(named, *others))
    hidden = {it.id for it in every if it.place is Place.LIBRARY and not it.is_made}
    hidden |= _among(attempt.services.index.present, [it.id for it in every if it.is_made])

    def shown(song: list[Version]) -> list[Version]:
        return [it for it in song if it.id not in hidden]

    # A version that lets.dj will hide takes no turn, so the song's next one comes with it.
    openings = [song[: song.index(shown(song)[0]) + 1] if shown(song) else song for song in others]
    rest = [song[len(opening) :] for song, opening in zip(others, openings, strict=True)]
    rows = [*named, *chain(*openings), *_in_turns(rest)]
    videos = [it.id for it in shown(rows) if it.place is Place.YOUTUBE]
    extra = set(videos[attempt.settings.search_results :])
    if named and (named[0].is_made or not any(named[0].misfit)) and not any(Misfit.of(named[0].track)._replace(kind=0)):
        rows[len(named) : len(named)] = [_in_key(named[0], change) for change in USUAL_CHANGES.values()]
    rows = [it for it in rows if it.id not in extra]
    extra = {it.id for it in shown(rows)[MAX_RESULTS:]}
    return [it for it in rows if it.id not in extra]


def _in_turns(songs: list[list[Version]]) -> list[Version]:
    """Each song gets a row before any gets a second."""
    return [version for turn in zip_longest(*songs) for version in turn if version]


def _among(look_up: Callable[[list[str]], set[str]], external_ids: list[str]) -> set[str]:
    with suppress(RedisError):
        return look_up(external_ids) if external_ids else set()
    return set()
