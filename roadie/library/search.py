"""Finds songs in the library by words, id or link."""

import threading
from collections.abc import Callable, Iterable

from roadie.library.index import Index
from roadie.model.links import youtube_link
from roadie.model.name_search import NameSearch, folded
from roadie.model.tracks import Track, is_external_id


def id_in(text: str) -> str | None:
    if (link := youtube_link(text)) and link.kind == "video":
        return link.id
    return text.strip() if is_external_id(text.strip()) else None


def matching(tracks: Iterable[Track], query: str) -> list[Track]:
    """An empty query gives them all."""
    by_id = {track.external_id: track for track in tracks}
    names = NameSearch((external_id, folded(track.name)) for external_id, track in by_id.items())
    return [by_id[external_id] for external_id in _find(query, names, by_id.values)]


class IndexSearch:
    """Holds the index's names, and takes in only what has changed since the last search."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._lock = threading.Lock()
        self._names = NameSearch()
        self._version = ""

    def find(self, query: str) -> list[str]:
        with self._lock:
            version, changed = self._index.changes_since(self._version)
            if changed is None:
                self._names = NameSearch(self._index.all_folded_names())
            for external_id, name in self._index.folded_names(changed or []):
                if name is None:
                    self._names.drop(external_id)
                else:
                    self._names.put(external_id, name)
            self._version = version
            return _find(query, self._names, self._index.tracks)


def _find(query: str, names: NameSearch, tracks: Callable[[], Iterable[Track]]) -> list[str]:
    typed, external_id = query.strip(), id_in(query)
    if external_id and external_id in names:
        return [external_id]
    if typed and not folded(typed):  # Such as "!!!".
        return sorted(track.external_id for track in tracks() if typed in track.name)
    return names.find(typed)
