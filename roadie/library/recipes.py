"""Today's recipe and name for each song. They follow from the owner's files, and from corrections on shared storage."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from redis import Redis

from roadie.base.files import read_fresh, write_atomically
from roadie.board.recent import Unplayable
from roadie.library.collection import Collection
from roadie.library.index import Index
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.model.own_files import File, Sound, file_and_sound
from roadie.model.recipes import as_source, named_after, songs_from, source_of, steps_of
from roadie.model.tracks import TRACK_JSON, Recipe, Track, file_stem, id_of_stem


class Recipes:
    def __init__(self, storage: Storage, redis: Redis) -> None:
        self._storage = storage
        self._library = Library(storage)
        self._collection, self._index, self._unplayable = Collection(redis), Index(redis), Unplayable(redis)

    def sound_of(self, file_id: str) -> Sound:
        with suppress(FileNotFoundError, ValueError):
            return Sound(read_fresh(self._storage.sounds / f"{file_stem(file_id)}.txt").decode().strip())
        return Sound.AUTOMATIC

    def choose_sound(self, file_id: str, file: File, sound: Sound) -> None:
        """Every song that was made from the file is then outdated, and the poller has it made again."""
        self._storage.require_mounted()
        song_ids = songs_of(file_id, file)
        self.complete(stored := list(filter(None, map(self._library.described, song_ids))))
        write_atomically(self._storage.sounds / f"{file_stem(file_id)}.txt", sound.encode())
        self._unplayable.forget(song_ids)
        for track in stored:
            self._index.note_request(track.external_id)

    def todays(self, external_ids: Sequence[str]) -> dict[str, Recipe]:
        """For those that come from one of the owner's files. A video's recipe never changes."""
        files, recipes = self._collection.behind([source_of(it) for it in external_ids]), {}
        for external_id in external_ids:
            if found := files.get(source_id := source_of(external_id)):
                recipe = recipe_of(*found, file_and_sound(source_id)[1] or self.sound_of(found[0]))
                recipes[external_id] = recipe.then(*(step.name for step in steps_of(external_id)))
        return recipes

    def outdated(self, tracks: Sequence[Track]) -> dict[str, Recipe]:
        """With today's recipe for each."""
        stored = {track.external_id: track.recipe for track in tracks if track.recipe}
        return {it: todays for it, todays in self.todays(list(stored)).items() if stored[it].differs_from(todays)}

    def complete(self, tracks: Iterable[Track]) -> None:
        """A song that was stored without a recipe is taken to have today's, less the steps that are newer than it."""
        lacking = [it.external_id for it in tracks if not it.recipe or not it.recipe.fingerprint]
        for external_id, todays in self.todays(lacking).items():
            track = self._library.described(external_id)
            if track and not track.recipe:
                todays = replace(
                    todays, steps=tuple(it for it in todays.steps if not it.startswith(("words", "marked")))
                )
            if track and track.recipe != todays and track.recipe in (None, replace(todays, fingerprint=0)):
                self._library.describe(track := replace(track, recipe=todays))
                self._index.put([self.keep_named(track)])

    def names(self) -> dict[str, Track]:
        """Those that the owner has corrected, by source."""
        ids = filter(None, (id_of_stem(path.stem) for path in self._storage.names.glob("*.json")))
        return {name.external_id: name for name in map(self._name_of, ids) if name}

    def named(self, track: Track) -> Track:
        return named_after(name, track) if (name := self._name_of(source_of(track.external_id))) else track

    def named_as_its_file(self, track: Track) -> Track:
        """For one that was made a while ago, as its folder may have been turned round since."""
        file_id = file_and_sound(source_id := source_of(track.external_id))[0]
        file = self._collection.get([file_id]).get(file_id)
        return named_after(file.as_track(source_id), track) if file else track

    def keep_named(self, track: Track) -> Track:
        """Call after writing a description, which a correction may have crossed."""
        if (named := self.named(track)) != track:
            self._library.describe(named)
        return named

    def rename(self, track: Track) -> list[Track]:
        """Give this name to the song's source, and so to all that is made from it. Returns the library's songs."""
        self._storage.require_mounted()
        name = as_source(Track(track.external_id, track.title, track.artist))
        source_ids = {name.external_id}
        for file_id, file in self._collection.behind([name.external_id]).values():
            source_ids |= {file_id, file.youtube_id or file_id}
            self._collection.put({file_id: file.named(name)})
            self._collection.publish()
        for source_id in source_ids:
            text = TRACK_JSON.dump_json(replace(name, external_id=source_id), exclude_defaults=True)
            write_atomically(self._storage.names / f"{file_stem(source_id)}.json", text)
        return self.pass_on_name(track, source_ids)

    def pass_on_name(self, track: Track, source_ids: Iterable[str]) -> list[Track]:
        name, song_ids = as_source(track), [it for source_id in source_ids for it in songs_from(source_id)]
        # A description that is damaged is written anew from what the index or the owner's page knew.
        known = self._index.get(song_ids) | {track.external_id: track}
        stored = (self._library.described(it) or (self._library.size(it) and known.get(it)) for it in song_ids)
        renamed = [named_after(name, it) for it in stored if it]
        for song in renamed:
            self._library.describe(song)
        self._index.put(renamed)
        return renamed

    def folder_orders(self) -> dict[str, bool]:
        """For each folder that the owner has turned round, whether its files have the title first."""
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(read_fresh(self._storage.names / "folders.json")))
        return {}

    def turn_folder(self, within: str) -> None:
        """The next scan carries it out."""
        self._storage.require_mounted()
        orders = Counter(it.is_title_first for it in self._collection.get(self._collection.ids_in([within])).values())
        chosen = self.folder_orders() | {within: orders[False] >= orders[True]}
        write_atomically(self._storage.names / "folders.json", json.dumps(chosen).encode())

    def prefer(self, source_id: str | None, instead_of: Iterable[str]) -> None:
        """Mark one of a song's versions, or none."""
        self._storage.require_mounted()
        for other in instead_of:
            (self._storage.preferred / file_stem(other)).unlink(missing_ok=True)
        if source_id:
            (self._storage.preferred / file_stem(source_id)).touch()
        self.publish_preferred()

    def publish_preferred(self) -> None:
        self._index.note_preferred([it for path in self._storage.preferred.glob("*") if (it := id_of_stem(path.name))])

    def _name_of(self, source_id: str) -> Track | None:
        with suppress(FileNotFoundError, ValueError):
            return TRACK_JSON.validate_json(read_fresh(self._storage.names / f"{file_stem(source_id)}.json"))
        return None


def recipe_of(file_id: str, file: File, sound: Sound) -> Recipe:
    return Recipe(file_id, file.stamp, file.own_steps if sound is Sound.AUTOMATIC else (sound.value, *file.own_steps))


def songs_of(file_id: str, file: File) -> list[str]:
    return [it for source_id in filter(None, (file_id, file.youtube_id)) for it in songs_from(source_id)]
