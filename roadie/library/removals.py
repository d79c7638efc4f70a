"""Songs that the owner has asked to remove: an empty file each, and one in `done/` once lets.dj has let it go."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from roadie.base.files import exists_fresh, flush
from roadie.base.records import Record
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.model.tracks import file_stem, id_of_stem


@dataclass(frozen=True)
class Obstacle:
    """Why they have not gone yet."""

    text: str
    damaged_id: str = ""


OBSTACLE = Record("roadie:catalogue:obstacle", Obstacle)


class Removals:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def ask(self, external_ids: Iterable[str]) -> None:
        self._storage.require_mounted()
        Library(self._storage).require_deletable()
        for external_id in external_ids:
            self._path(external_id).touch()
        flush(self._storage.removals)

    def withdraw(self, external_ids: Iterable[str]) -> None:
        # Looking first, since a read-only disk refuses even to delete what isn't there.
        for external_id in filter(self.has, external_ids):
            self._path(external_id).unlink(missing_ok=True)

    def note_done(self, external_ids: Iterable[str]) -> None:
        """So that a player which still asks for one doesn't bring it back."""
        for external_id in external_ids:
            (self._storage.done_removals / file_stem(external_id)).touch()

    def undo(self, external_id: str) -> None:
        """Someone has fetched the song again."""
        self.withdraw([external_id])
        if self.was_asked(external_id):
            (self._storage.done_removals / file_stem(external_id)).unlink(missing_ok=True)

    def was_asked(self, external_id: str) -> bool:
        return self.has(external_id) or exists_fresh(self._storage.done_removals / file_stem(external_id))

    def has(self, external_id: str) -> bool:
        return exists_fresh(self._path(external_id))

    def pending(self) -> list[str]:
        return sorted(filter(None, (id_of_stem(path.name) for path in self._storage.removals.glob("*"))))

    def _path(self, external_id: str) -> Path:
        return self._storage.removals / file_stem(external_id)
