"""Batches as files on shared storage, where they outlive Redis.

Only the leading poller rewrites `ID.json`, and between times it keeps the lines that moved in the small `ID.steps`.
Anyone may leave `ID.cancel` or an `ID.*.edit` for it. Readers apply all of these, so a change shows at once.
"""

import re
import secrets
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from roadie.base import Trouble
from roadie.base.files import move_into_place, read_fresh, write_atomically
from roadie.board.board import Board
from roadie.library.storage import Storage
from roadie.preloads.lists import Wish
from roadie.preloads.records import Batch, Preload, batch_of

KEEP_FINISHED_SECONDS = 30 * 86400

_BATCH_ID = re.compile(r"[a-z0-9-]{1,64}")
_BATCH = TypeAdapter(Batch)
_LINES = TypeAdapter(list[Preload])


class UnreadableBatch(Trouble):
    pass


class Preloads:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._open = storage.preloads
        self._finished = storage.finished_preloads

    def add(self, wishes: Iterable[Wish], origin: str, batch_id: str | None = None, *, note: str = "") -> Batch:
        """Adding a batch id again changes nothing, which lets a caller repeat itself after a crash."""
        self._storage.require_mounted()
        if batch_id and (known := self.get(batch_id)):
            return known
        self.save(batch := new_batch(wishes, origin, batch_id, note))
        return batch

    def get(self, batch_id: str) -> Batch | None:
        if not _BATCH_ID.fullmatch(batch_id):
            return None
        # Each is read before the file that takes it in, so that no change can slip between two reads.
        requests = self.requests(batch_id)
        edits = [preload for path in requests if path.suffix == ".edit" for preload in _lines_in(path)]
        steps = _lines_in(self._path(batch_id, ".steps"))
        if (batch := self._read(batch_id)) is None:
            return None
        batch = batch.with_lines(steps)
        if self._path(batch_id, ".cancel") in requests:
            batch = replace(batch, preloads=tuple(preload.cancelled() for preload in batch.preloads))
        rounds = {preload.key: preload.round for preload in batch.preloads}
        return batch.with_lines(edit for edit in edits if edit.round > rounds.get(edit.key, 0))

    def each(self, batch_ids: Iterable[str], on_damage: Callable[[str], None] = lambda _: None) -> Iterator[Batch]:
        """A damaged one doesn't hide the rest."""
        for batch_id in batch_ids:
            try:
                if batch := self.get(batch_id):
                    yield batch
            except UnreadableBatch as error:
                on_damage(str(error))

    def open_ids(self) -> list[str]:
        return sorted(_ids(self._open, ".json", ".edit"))

    def finished_ids(self) -> list[str]:
        """The latest to end comes last."""
        ended_at = {}
        for batch_id in _ids(self._finished, ".json").difference(self.open_ids()):
            with suppress(FileNotFoundError):
                ended_at[batch_id] = (self._finished / f"{batch_id}.json").stat().st_mtime
        return sorted(ended_at, key=ended_at.__getitem__)

    def cancel(self, batch_id: str) -> None:
        if batch_id in self.open_ids():
            for edit in self._open.glob(f"{batch_id}.*.edit"):
                edit.unlink(missing_ok=True)
            self._path(batch_id, ".cancel").touch()

    def edit(self, batch_id: str, preloads: Iterable[Preload]) -> None:
        """Start these lines over. A finished batch opens again."""
        if lines := list(preloads):
            write_atomically(self._path(batch_id, f".{time.time_ns():x}.edit"), _dump(lines))

    def requests(self, batch_id: str) -> list[Path]:
        """The files that ask the poller for a change, oldest first."""
        return sorted(path for path in self._open.glob(f"{batch_id}.*") if path.suffix in (".cancel", ".edit"))

    def save_steps(self, batch_id: str, preloads: Iterable[Preload], drafts: Path) -> None:
        write_atomically(self._path(batch_id, ".steps"), _dump(preloads), drafts)

    def save(self, batch: Batch, drafts: Path | None = None) -> None:
        path = self._path(batch.id, ".json")
        write_atomically(path, _BATCH.dump_json(batch, exclude_defaults=True), drafts)
        self._path(batch.id, ".steps").unlink(missing_ok=True)
        if not batch.is_open:
            # The poller may have been quicker than whoever added a batch with nothing to do.
            with suppress(FileNotFoundError):
                move_into_place(path, self._finished / path.name)

    def forget_old(self) -> None:
        for path in self._finished.glob("*.json"):
            with suppress(ValueError):  # It is no list, and so not ours to delete.
                if time.time() - path.stat().st_mtime > KEEP_FINISHED_SECONDS:
                    _BATCH.validate_json(read_fresh(path))
                    path.unlink(missing_ok=True)

    def _read(self, batch_id: str) -> Batch | None:
        for path in (folder / f"{batch_id}.json" for folder in (self._open, self._finished)):
            with suppress(FileNotFoundError), _naming(path):
                return _BATCH.validate_json(read_fresh(path))
        return None

    def _path(self, batch_id: str, suffix: str) -> Path:
        if not _BATCH_ID.fullmatch(batch_id):
            raise ValueError(f"not a batch id: {batch_id!r}")
        return self._open / f"{batch_id}{suffix}"


def new_batch(wishes: Iterable[Wish], origin: str, batch_id: str | None = None, note: str = "") -> Batch:
    preloads = tuple(Preload.of(str(place), wish) for place, wish in enumerate(wishes))
    return Batch(batch_id or f"{time.time_ns():x}-{secrets.token_hex(3)}", origin, time.time(), preloads, note)


def drop_jobs(board: Board, batch_ids: Container[str], keep: Container[str] = ()) -> None:
    """Whoever stops a list does this too, since workers go on with their jobs while no poller runs."""
    held = (job_id for work in board.overview().works for job_id in work.job_ids)
    board.cancel(job_id for job_id in held if batch_of(job_id) in batch_ids and job_id not in keep)


def _ids(folder: Path, *suffixes: str) -> set[str]:
    names = (path.name.partition(".")[0] for path in folder.iterdir() if path.suffix in suffixes)
    return set(filter(_BATCH_ID.fullmatch, names))


def _dump(preloads: Iterable[Preload]) -> bytes:
    return _LINES.dump_json(list(preloads), exclude_defaults=True)


def _lines_in(path: Path) -> list[Preload]:
    with suppress(FileNotFoundError), _naming(path):
        return _LINES.validate_json(read_fresh(path))
    return []


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise UnreadableBatch(f"{path} can't be read; check its owner and mode") from None
    except ValueError:
        raise UnreadableBatch(f"{path} is damaged; delete it, and add any songs that are then missing") from None
