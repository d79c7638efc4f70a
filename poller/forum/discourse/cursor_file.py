"""A cursor on shared storage, where losing Redis can't touch it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from poller.forum.discourse.cursor import Cursor
from poller.forum.discourse.errors import CursorError
from roadie.base.files import read_fresh, write_atomically


class Saved(BaseModel, frozen=True):
    version: Literal[1]
    forum: str
    cursor: Cursor | None  # None while the forum has shown no post to start from.


class CursorFile:
    def __init__(self, path: Path, forum_url: str) -> None:
        self._path = path
        self._forum_url = forum_url

    def load(self) -> Saved | None:
        """None only when the folder is there and the file is not: a missing mount is no first start."""
        try:
            saved = Saved.model_validate_json(read_fresh(self._path))
        except OSError as error:
            if isinstance(error, FileNotFoundError) and self._path.parent.is_dir():
                return None
            raise self._storage_error("read", error) from error
        except ValidationError:
            raise CursorError(
                f"The forum cursor {self._path} is damaged, or from a newer Roadie. "
                "Restore it, or delete it to start afresh."
            ) from None
        if saved.forum != self._forum_url:
            raise CursorError(
                f"The forum cursor {self._path} belongs to {saved.forum}, not {self._forum_url}. "
                "If the forum has moved, change the address in that file. Otherwise empty its folder."
            )
        return saved

    def store(self, cursor: Cursor | None) -> None:
        saved = Saved(version=1, forum=self._forum_url, cursor=cursor)
        try:
            write_atomically(self._path, saved.model_dump_json().encode())
        except OSError as error:
            raise self._storage_error("store", error) from error

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def _storage_error(self, verb: str, error: OSError) -> CursorError:
        return CursorError(f"Can't {verb} the forum cursor {self._path}: {error.strerror}. Check the shared storage.")
