"""Batches as files on shared storage, where they outlive Redis.

Only the leading poller rewrites `ID.json`, and between times it keeps the lines that moved in the small `ID.steps`.
Anyone may leave `ID.cancel` or an `ID.*.edit` for it. Readers apply all of these, so a change shows at once.
A table's text is `finished/ID.table` from the start, so that the poller never has to move it.
"""

import re
import secrets
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter
from redis import RedisError

from roadie.base import Trouble
from roadie.base.files import move_into_place, read_fresh, write_atomically
from roadie.base.text import span
from roadie.board.board import Board
from roadie.board.recent import Outlook, Titles
from roadie.library.index import Index
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.model.own_files import FILE_PREFIX
from roadie.model.recipes import source_of
from roadie.preloads.lists import Wish
from roadie.preloads.records import Batch, Preload, PreloadState, batch_of

KEEP_FINISHED_SECONDS = 30 * 86400

_BATCH_ID = re.compile(r"[a-z0-9-]{1,64}")
_BATCH = TypeAdapter(Batch)
_LINES = TypeAdapter(list[Preload])

# On a home line, with the search.
_SECONDS_FOR_A_SONG = 10
_HOUR = 3600


class UnreadableBatch(Trouble):
    pass


class Preloads:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._open = storage.preloads
        self._finished = storage.finished_preloads

    def add(
        self, wishes: Iterable[Wish], origin: str, batch_id: str | None = None, *, note: str = "", table: str = ""
    ) -> Batch:
        """Adding a batch id again changes nothing, which lets a caller repeat itself after a crash."""
        self._storage.require_mounted()
        if batch_id and (known := self.get(batch_id)):
            return known
        self.save(batch := new_batch(wishes, origin, batch_id, note))
        if table:
            write_atomically(self.table_path(batch.id), table.encode())
        return batch

    def table_path(self, batch_id: str) -> Path:
        return self._finished / self._path(batch_id, ".table").name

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

    def current_ids(self) -> list[str]:
        """Those that wait for the owner's choice, then those that are open."""
        return [it for it in self.finished_ids() if _waits(self._finished / f"{it}.json")] + self.open_ids()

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
                if time.time() - path.stat().st_mtime > KEEP_FINISHED_SECONDS and not _waits(path):
                    _BATCH.validate_json(read_fresh(path))
                    path.with_suffix(".table").unlink(missing_ok=True)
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


def _waits(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return _has_unsure_line(path, path.stat().st_mtime_ns)
    return False


@lru_cache(maxsize=10_000)  # The console asks about every list each second.
def _has_unsure_line(path: Path, _changed_at: int) -> bool:
    return _BATCH.validate_json(read_fresh(path)).count(PreloadState.UNSURE) > 0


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


def with_true_states(batch: Batch, index: Index, library: Library) -> Batch:
    """A song may arrive just after a Stop, and be removed long after it was ready."""
    ended = [it for it in batch.preloads if it.external_id and it.state in (PreloadState.READY, PreloadState.CANCELLED)]
    listed: set[str] = set()
    with suppress(RedisError):
        listed = index.present([str(it.external_id) for it in ended])

    def state(preload: Preload) -> PreloadState:
        if preload.external_id in listed:
            return PreloadState.READY
        # The index may be away, or being rebuilt.
        is_gone = preload.state is PreloadState.READY and not library.find(str(preload.external_id))
        return PreloadState.REMOVED if is_gone else preload.state

    return batch.with_lines(replace(it, state=true) for it in ended if (true := state(it)) is not it.state)


def with_true_origin(batch: Batch, index: Index, titles: Titles) -> Batch:
    """A list that is one link goes by its song's name."""
    if [it.text for it in batch.preloads] != [batch.origin] or not (song := batch.preloads[0].external_id):
        return batch
    tracks = {}
    with suppress(RedisError):
        tracks = index.get([song]) or titles.get([song])
    return replace(batch, origin=tracks.get(song, batch.preloads[0]).name)


def with_true_names(preloads: Sequence[Preload], index: Index) -> list[Preload]:
    tracks = {}
    with suppress(RedisError):
        preloads = [replace(it, choices=tuple(index.named(it.choices))) if it.needs_owner else it for it in preloads]
        tracks = index.get([it.external_id for it in preloads if it.external_id])
    return [it.named(tracks[it.external_id]) if it.external_id in tracks else it for it in preloads]


def whereabouts(song_id: str, library: Library) -> str:
    if library.find(song_id):
        return "in the library"
    return "one of your files" if source_of(song_id).startswith(FILE_PREFIX) else "on YouTube"


def forecast(left: int, pace: Outlook, files_left: int = 0) -> str:
    """At most so long, since a song that is in the library already takes no time."""
    if not pace.per_hour or left - files_left <= pace.free:
        return f"It should finish within {span(max(left * _SECONDS_FOR_A_SONG, 60))}."
    hours, last = divmod(left - files_left - pace.free - 1, pace.per_hour)
    seconds = pace.seconds_until_more + hours * _HOUR + (last + 1 + files_left) * _SECONDS_FOR_A_SONG
    when = f"{seconds / _HOUR:.0f} hours" if seconds > 2 * _HOUR else f"{seconds // 60 + 1:.0f} minutes"
    why = f"ROADIE_PRELOADS_PER_HOUR ({pace.per_hour}) keeps YouTube from blocking the party"
    return f"{why if pace.free else f'Waiting, as {why}'}. It should finish in about {when}."
