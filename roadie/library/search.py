"""Finds songs in the library by what someone types, whatever its accents, case and punctuation."""

import re
from collections.abc import Iterable

from roadie.model.tracks import Track
from roadie.model.words import plain_words

_DASHES = re.compile("[-\u2010-\u2015]")


class TrackSearch:
    """Folds every name once, so that each search is only a scan."""

    def __init__(self, tracks: Iterable[Track]) -> None:
        named = ((" ".join(plain_words(f"{track.artist or ''} {track.title}")), track) for track in tracks)
        self._named = sorted(((f" {name} ", track) for name, track in named), key=lambda pair: pair[0])

    def matching(self, query: str) -> list[Track]:
        """Songs whose artist and title hold every word, or whose id is the query. An empty query gives them all.

        The words as a phrase come first, then as the starts of words, then anywhere; and within each, by name.
        """
        words = plain_words(_DASHES.sub(" ", query))
        if (typed := query.strip()) and not words:  # Such as "!!!".
            return [track for _, track in self._named if typed in f"{track.artist} {track.title}"]
        found = self._named
        for word in set(words):
            found = [(name, track) for name, track in found if word in name]
        phrase, starts = f" {' '.join(plain_words(query))} ", [f" {word}" for word in set(words)]
        found = sorted(found, key=lambda pair: (phrase not in pair[0], not all(it in pair[0] for it in starts)))
        return [track for _, track in self._named if track.external_id == typed] or [track for _, track in found]


def matching(tracks: Iterable[Track], query: str) -> list[Track]:
    """For a single search. Keep a `TrackSearch` for many."""
    return TrackSearch(tracks).matching(query)
