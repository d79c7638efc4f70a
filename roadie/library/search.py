"""Finds songs in the library by words, id or link."""

from collections.abc import Iterable

from roadie.model.name_search import NameSearch, folded
from roadie.model.tracks import Track


class TrackSearch:
    def __init__(self, tracks: Iterable[Track]) -> None:
        self._tracks = {track.external_id: track for track in tracks}
        self._names = NameSearch((external_id, folded(track.name)) for external_id, track in self._tracks.items())

    def matching(self, query: str) -> list[Track]:
        """An empty query gives them all."""
        if (typed := query.strip()) in self._tracks:
            return [self._tracks[typed]]
        found = [self._tracks[external_id] for external_id in self._names.find(query)]
        return found if folded(query) else [track for track in found if typed in track.name]  # Such as "!!!".
