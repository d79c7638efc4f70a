"""Finds songs in the library by what someone types, whatever its accents, case and punctuation."""

import re
import unicodedata
from collections.abc import Iterable

from roadie.model.tracks import Track

# Letters that Unicode doesn't take apart into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("đðøłħŧıŋə", "ddolhtine", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th", "ʻ": "", "ʼ": ""}
)
# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. In other scripts a mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_NOT_ALPHANUMERIC = re.compile(r"[^\w\s]|_")
_DASHES = re.compile("[-\u2010-\u2015]")


def plain_words(text: str) -> list[str]:
    """In lower case, without accents or punctuation."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
    return _NOT_ALPHANUMERIC.sub(_keep_marks, unicodedata.normalize("NFC", bare)).split()


def _keep_marks(found: re.Match[str]) -> str:
    return found[0] if unicodedata.category(found[0]) in ("Mn", "Mc") else ""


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
