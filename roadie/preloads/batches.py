"""Preloads: songs that the owner wants in the library. They are files on shared storage, so they outlive Redis.

Anyone may add or cancel a batch. Only the leading poller changes one.
"""

import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from pydantic import TypeAdapter

from roadie.base.files import move_into_place, read_fresh, write_atomically
from roadie.base.text import song_name
from roadie.base.trouble import Trouble
from roadie.library.storage import Storage
from roadie.model.failures import Cause
from roadie.preloads.lists import Wish

KEEP_FINISHED_SECONDS = 30 * 86400

_BATCH_ID = re.compile(r"[a-z0-9-]{1,64}")


class PreloadState(StrEnum):
    SEARCHING = auto()  # Words or a playlist, still to be turned into videos.
    FETCHING = auto()  # The video is known, and waits for a slot or is downloading.
    READY = auto()  # In the library, and synced.
    FAILED = auto()
    CANCELLED = auto()


@dataclass(frozen=True)
class Preload:
    key: str
    """Unique within its batch."""
    line: int
    text: str
    """As the owner gave it."""
    state: PreloadState
    playlist_id: str | None = None
    external_id: str | None = None
    title: str | None = None
    artist: str | None = None
    cause: Cause | None = None
    error: str | None = None
    """Why it failed, or why it rests."""
    retries: int = 0
    """Of its present step."""
    rests_until: float | None = None
    """When it may be tried again, after trouble that was not the song's fault."""

    @property
    def is_open(self) -> bool:
        return self.state in (PreloadState.SEARCHING, PreloadState.FETCHING)

    @property
    def is_resting(self) -> bool:
        return self.rests_until is not None

    @property
    def name(self) -> str:
        """The song's, once it is known."""
        return song_name(self.artist, self.title) or self.text


@dataclass(frozen=True)
class Batch:
    id: str
    origin: str
    """Who asked, in a few words for the owner."""
    created_at: float
    preloads: tuple[Preload, ...]
    note: str = ""

    @property
    def is_open(self) -> bool:
        return self.left > 0

    @property
    def left(self) -> int:
        return sum(preload.is_open for preload in self.preloads)

    @property
    def setback(self) -> str | None:
        """Why a preload rests, if one does."""
        return next((preload.error for preload in self.preloads if preload.is_resting), None)

    def count(self, state: str) -> int:
        return sum(preload.state == state for preload in self.preloads)

    def job_id(self, preload: Preload) -> str:
        """The job that does the preload's next step, for following it on the board."""
        # A finished job's answer keeps its id taken, so each try has its own.
        return f"preload-{self.id}-{preload.key}-{preload.state}-{preload.retries}"


class UnreadableBatch(Trouble):
    pass


_BATCH = TypeAdapter(Batch)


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
        preloads = tuple(_preload(str(place), wish) for place, wish in enumerate(wishes))
        batch = Batch(batch_id or f"{time.time_ns():x}-{secrets.token_hex(3)}", origin, time.time(), preloads, note)
        self.save(batch)
        return batch

    def get(self, batch_id: str) -> Batch | None:
        if not _BATCH_ID.fullmatch(batch_id):
            return None
        # In the order in which a batch moves, so that it can't slip between the two reads.
        for folder in (self._open, self._finished):
            path = folder / f"{batch_id}.json"
            try:
                return _BATCH.validate_json(read_fresh(path))
            except FileNotFoundError:
                continue
            except PermissionError:
                raise UnreadableBatch(f"{path} can't be read; check its owner and mode") from None
            except ValueError:
                raise UnreadableBatch(f"{path} is damaged; delete it and add its songs again") from None
        return None

    def each(self, batch_ids: Iterable[str], on_damage: Callable[[str], None] = lambda _: None) -> Iterator[Batch]:
        """A damaged one doesn't hide the rest."""
        for batch_id in batch_ids:
            try:
                if batch := self.get(batch_id):
                    yield batch
            except UnreadableBatch as error:
                on_damage(str(error))

    def open_ids(self) -> list[str]:
        return _ids(self._open)

    def finished_ids(self) -> list[str]:
        return _ids(self._finished)

    def save(self, batch: Batch, drafts: Path | None = None) -> None:
        path = self._path(batch.id, ".json")
        write_atomically(path, _BATCH.dump_json(batch, exclude_none=True), drafts)
        if not batch.is_open:
            self.close(batch.id)

    def close(self, batch_id: str) -> None:
        path = self._path(batch_id, ".json")
        # The poller may have been quicker than whoever added a batch with nothing to do.
        with suppress(FileNotFoundError):
            move_into_place(path, self._finished / path.name)
        self._path(batch_id, ".cancel").unlink(missing_ok=True)

    def cancel(self, batch_id: str) -> None:
        """Ask the poller to drop what is left of a batch."""
        if batch_id in self.open_ids():
            self._path(batch_id, ".cancel").touch()

    def is_cancelled(self, batch_id: str) -> bool:
        return self._path(batch_id, ".cancel").exists()

    def forget_old(self) -> None:
        for path in self._finished.glob("*.json"):
            if time.time() - path.stat().st_mtime > KEEP_FINISHED_SECONDS:
                path.unlink(missing_ok=True)

    def _path(self, batch_id: str, suffix: str) -> Path:
        if not _BATCH_ID.fullmatch(batch_id):
            raise ValueError(f"not a batch id: {batch_id!r}")
        return self._open / f"{batch_id}{suffix}"


def _ids(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.iterdir() if path.suffix == ".json" and _BATCH_ID.fullmatch(path.stem))


def _preload(key: str, wish: Wish) -> Preload:
    if wish.problem:
        return Preload(key, wish.line, wish.text, PreloadState.FAILED, cause=Cause.BAD_REQUEST, error=wish.problem)
    if wish.link and wish.link.kind == "video":
        return Preload(key, wish.line, wish.text, PreloadState.FETCHING, external_id=wish.link.id)
    return Preload(key, wish.line, wish.text, PreloadState.SEARCHING, playlist_id=wish.link.id if wish.link else None)
