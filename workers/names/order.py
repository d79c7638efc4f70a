"""Which of two names is the artist. One title can only guess, but a collection or a page of results can tell."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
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
    """For each file whose order the collection shows. An artist has many songs, where a title has few artists."""
    copies = Counter((it.first, it.second) for it in pairs.values())
    leads = Counter(first for first, _ in copies)
    partners = Counter(name for both in {frozenset(pair) for pair in copies} for name in both)

    def sign(pair: Pair) -> int:
        """1 if the title seems to come first, and -1 if the artist does."""
        _, first, second = pair
        if (lead := partners[second] - partners[first]) == 0 and copies[second, first]:
            lead = copies[second, first] - copies[first, second]
        if lead <= 0:
            return -1 if lead else 0
        is_unlikely = partners[second] < 5 and (sounds_like_an_artist(first) or sounds_like_a_song(second))
        return 0 if is_unlikely else 1

    def is_plainly_turned(pair: Pair) -> bool:
        return leads[pair.second] > 1 and partners[pair.first] == 1

    shelves: defaultdict[tuple[str, str], dict[str, Pair]] = defaultdict(dict)
    for file_id, pair in pairs.items():
        shelves[pair.shelf][file_id] = pair
    orders = {}
    for shelf in shelves.values():
        signs = Counter(map(sign, shelf.values()))
        is_turned = signs[1] > 2 * signs[-1] + 1 and 5 * signs[1] > len(shelf)
        # One such file among many is more likely a song called "Chicago".
        is_mixed = sum(map(is_plainly_turned, shelf.values())) > max(2, len(shelf) / 10)
        for file_id, pair in shelf.items():
            if is_turned:
                orders[file_id] = not (leads[pair.first] > 2 and partners[pair.second] == 1)
            elif is_plainly_turned(pair) and (is_mixed or copies[pair.second, pair.first]):
                orders[file_id] = True
    return orders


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
