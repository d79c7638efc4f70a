"""The owner's files and the library together. A song goes by the folded artist and title that its versions share."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, groupby
from unicodedata import normalize

from redis import Redis
from rich.filesize import decimal

from roadie.base.text import counted
from roadie.board.recent import Unplayable
from roadie.library.collection import Collection
from roadie.library.index import Index, IndexSearch
from roadie.model.name_search import NameSearch, bare_name, folded
from roadie.model.own_files import Disk
from roadie.model.tracks import Track
from roadie.model.versions import Misfit, Place, Preferences, Version, ranked
from roadie.settings.groups import PreferenceSettings, load

_MOST_RANKED_TOGETHER = 300  # Of the library's results, and of the files'. The rest follow in their own order.
_BYTES_PER_SECOND = 30_000  # Of MP3+G once it is converted. A video stays about as large as it is.


class Songbook:
    """Made for one request. It browses the names that are in memory, and reads only the records that are asked for."""

    def __init__(self, redis: Redis, library: IndexSearch, files: NameSearch, gone: set[str], away: set[Disk]) -> None:
        self._collection, self._index, self._unplayable = Collection(redis), Index(redis), Unplayable(redis)
        self._library, self._files, self._leaving, self._away = library, files, gone, away
        with library.current() as stored:
            self._names = files.texts | stored.texts
        for key in (it for it in gone if it not in files):
            self._names.pop(key, None)

    def songs_of(self, version_ids: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(self._names[it].partition("/")[0] for it in version_ids if it in self._names))

    def find(self, query: str = "", artist: str = "") -> list[str]:
        """The best first. Without a query, they come by artist."""
        if not query:
            songs, start = in_order(tuple(self._names.values())), f" {bare_name(artist)} |"
            return [it for it in songs if it.startswith(start)] if artist else songs
        found = [self._library.find(query), self._files.find(query) if folded(query) else []]
        best = ((it, self._names.get(it, "").strip()) for ids in found for it in ids[:_MOST_RANKED_TOGETHER])
        return self.songs_of(chain([query], NameSearch(best).find(query), *found))

    def artists(self, letter: str = "") -> list[list[str]]:
        """Each one's songs. "#" stands for all that is not a Latin letter."""
        songs = [it for it in self.find() if it[1] != "|" and letter in ("", it[1] if "a" <= it[1] <= "z" else "#")]
        return [list(theirs) for _, theirs in groupby(songs, lambda it: it.partition("|")[0])]

    def folders(self, within: str) -> dict[str, str]:
        """This one and all below it, each with the rest of its path as it can be typed."""
        typed = ((it, as_typed(it)) for it in self._collection.folders())
        return {folder: path.removeprefix(within) for folder, path in typed if path.startswith(within)}

    def songs_in(self, folders: Iterable[str], place: int | None = None) -> list[str]:
        """`place` keeps to one of the folders in ROADIE_COLLECTION."""
        ids = self._collection.ids_in(list(folders))
        ids = ids if place is None else [key for key, it in self._collection.get(ids).items() if it.folder == place]
        return sorted(self.songs_of(ids))

    def versions(self, songs: Iterable[str]) -> dict[str, list[Version]]:
        """Each song's, the best first."""
        ids: dict[str, list[str]] = {song: [] for song in songs}
        for name, key in sorted((name, key) for key, name in self._names.items() if name.partition("/")[0] in ids):
            ids[name.partition("/")[0]].append(key)
        every, settings = list(chain(*ids.values())), load(PreferenceSettings)
        stored, files = self._index.get([it for it in every if it not in self._leaving]), self._collection.get(every)
        away = {key for key, file in files.items() if any(disk.holds(file) for disk in self._away)}
        broken = self._index.lost().keys() | ((away | self._unplayable.among(every)) - stored.keys())
        places = dict.fromkeys(files, Place.FILES) | dict.fromkeys(stored, Place.LIBRARY)
        tracks = {key: stored.get(key) or files[key].as_track(key) for key in places}
        known = {key: Version(it, places[key], Misfit.of(it), can_play=key not in broken) for key, it in tracks.items()}
        preferences = Preferences(settings.prefer_discs, settings.prefer_channels, self._index.preferred(every))
        found = {song: ranked(filter(None, map(known.get, theirs)), preferences) for song, theirs in ids.items()}
        return {song: versions for song, versions in found.items() if versions}

    def to_preload(self, folder: str, free: int, place: int | None = None) -> tuple[list[Track], str]:
        """The best versions that the library lacks, and what to tell the owner first."""
        songs = self.songs_in(self.folders(folder), place)
        best = [versions[0] for versions in self.versions(songs).values() if versions[0].place is Place.FILES]
        tracks = [it.track for it in best if it.can_play and not it.misfit.has_singer]
        files = self._collection.get([it.external_id for it in tracks]).values()
        size = sum(it.seconds * _BYTES_PER_SECOND if it.seconds else it.size for it in files)
        said = f"Preloading {counted(len(tracks), 'song')} takes about {decimal(size)}, and {decimal(free)} is free."
        said = (said + " They won't all fit." * (size > free)) if tracks else "There is nothing to preload."
        left = {"In the library": len(songs) - len(best), "Only with a singer, or unreadable": len(best) - len(tracks)}
        return tracks, said + "".join(f" {why}: {counted(count, 'song')}." for why, count in left.items() if count)


def as_typed(path: str) -> str:
    """A path need not be UTF-8, but a page and its address must."""
    return normalize("NFC", path.encode(errors="backslashreplace").decode())


@lru_cache(2)  # With the files, and without.
def in_order(names: tuple[str, ...]) -> list[str]:
    return sorted({name.partition("/")[0] for name in names}, key=lambda song: song.lstrip(" |").replace("|", "\0"))
