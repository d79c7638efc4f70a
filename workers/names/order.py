"""Which of two names is the artist. One title can only guess, but a collection or a page of results can tell."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from roadie.model.name_search import bare_name
from roadie.model.tracks import split_remarks
from workers.names.cleaning import Name, sounds_like_a_song, sounds_like_an_artist
from workers.names.comparing import readings

_GUESS, _ASKED_IN_A_VARIANT, _SURE, _KNOWN = 1, 3, 5, 8
_BY_ARTIST = re.compile(r".+ by (.+)", re.IGNORECASE)


class Pair(NamedTuple):
    """A file's two names, folded and in the order of its path."""

    shelf: tuple[str, str]
    """Its folder and its disc, within which one order is usual."""
    first: str
    second: str


def titles_first(pairs: Mapping[str, Pair]) -> dict[str, bool]:
    """For each file whose order the collection shows. Most files have the artist first, and so vouch for that name."""
    shelves: defaultdict[tuple[str, str], dict[str, Pair]] = defaultdict(dict)
    for file_id, pair in pairs.items():
        shelves[pair.shelf][file_id] = pair
    backing = Counter[tuple[str, str]]()
    for shelf, first, second in pairs.values():
        backing[first, second] += len(shelves[shelf])
    leads, follows = Counter(first for first, _ in backing), Counter(second for _, second in backing)

    orders = {}
    for files in shelves.values():
        names = {(it.first, it.second) for it in files.values()}
        votes = Counter(_votes(names, leads, follows, backing))
        is_turned = votes[1] > max(2, 2 * votes[-1], len(names) / 5)
        plainly_turned = {it for it in names if leads[it[1]] > 1 and leads[it[0]] == 1 and follows[it[0]] < 2}
        # One such file among many is more likely a song called "Chicago".
        is_mixed = len(plainly_turned) > max(2, len(names) / 10)
        for file_id, (_, first, second) in files.items():
            if leads[first] > 1 + is_turned and follows[second] == 1 and not leads[second]:
                orders[file_id] = False
            elif is_turned or ((first, second) in plainly_turned and (is_mixed or (second, first) in backing)):
                orders[file_id] = True
    return orders


def _votes(
    names: set[tuple[str, str]], leads: Counter[str], follows: Counter[str], backing: Counter[tuple[str, str]]
) -> Iterator[int]:
    """For each song of one shelf, 1 if its title seems to come first, and -1 if its artist does."""
    own_leads, undecided = Counter(first for first, _ in names), defaultdict(list)
    for first, second in names:
        known_first, known_second = (leads[it] - own_leads[it] for it in (first, second))
        if known_second == 1 and (second, first) in backing:  # The same song, filed the other way round.
            yield 1 if backing[second, first] > backing[first, second] and leads[first] == 1 else -1
        elif known_first != known_second:
            yield 1 if known_second > known_first else -1
        elif follows[second] > leads[first]:
            undecided[second].append(first)
        else:
            yield -(leads[first] > 1)
    # A name that repeats in second place is an artist with many songs, or a song with many covers.
    for second, firsts in undecided.items():
        lean = sum(map(_songness, firsts)) - 2 * _songness(second) + (follows[second] > 5)
        yield from [1 if lean > 0 else -(lean < 0)] * len(firsts)


def _songness(name: str) -> int:
    return sounds_like_a_song(name) - sounds_like_an_artist(name)


def settled(names: Sequence[Name], request: str, known_artists: Callable[[list[str]], set[str]]) -> list[Name]:
    """Videos' names, turned round where the other videos, the collection or the guest's words outweigh a guess."""
    pairs = [(bare_name(it.artist or ""), bare_name(split_remarks(it.title)[0])) for it in names]
    as_artist = Counter[str]()
    for name, (artist, title) in zip(names, pairs, strict=True):
        if artist:
            as_artist[artist] += _GUESS if name.is_guess else _SURE
            as_artist[title] -= _GUESS if name.is_guess else _SURE
    credited = [bare_name(found[1])] if (found := _BY_ARTIST.fullmatch(request)) else []
    as_artist.update(dict.fromkeys([*known_artists(list(as_artist)), *credited], _KNOWN))
    wished = {bare_name(" ".join(it.title)) for it in readings(request) if it.marks and not it.artist}
    as_artist.subtract(dict.fromkeys(wished, _ASKED_IN_A_VARIANT))
    return [
        name.turned() if name.is_guess and as_artist[title] > as_artist[artist] else name
        for name, (artist, title) in zip(names, pairs, strict=True)
    ]
