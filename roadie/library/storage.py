"""Shared storage: its marker, its folders and its scratch space."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roadie.base.files import MEGABYTE, read_fresh, replace_even_if_open, write_atomically
from roadie.model.failures import Cause, Failure
from roadie.settings.groups import StorageSettings

FORMAT_VERSION = 1


class Storage:
    """Only `create` makes the marker or a missing parent, so nothing is ever written under a missing mount."""

    def __init__(self, settings: StorageSettings) -> None:
        self.root = settings.data_dir
        self.marker = self.root / "roadie.json"
        self.collection_notes = self.root / "roadie-collection.json"
        self.library = self.root / "library"
        self._replaceable: list[Path] = []
        self.previews = self._replaceable_folder("previews")
        self.prefetched = self._replaceable_folder("prefetched")
        self.preloads = self._replaceable_folder("preloads")
        self.finished_preloads = self._replaceable_folder("preloads/finished")
        self.forum = self._replaceable_folder("forum")
        self.history = self._replaceable_folder("history")
        self.removals = self._replaceable_folder("removals")
        self.done_removals = self._replaceable_folder("removals/done")
        self.sounds = self._replaceable_folder("sounds")
        self.names = self._replaceable_folder("names")
        self.preferred = self._replaceable_folder("preferred")
        self.scratch = self._replaceable_folder("scratch")
        self.leaders = self._replaceable_folder("leaders")
        self._reserve = settings.min_free_mb * MEGABYTE

    def _replaceable_folder(self, name: str) -> Path:
        """Backups drop empty folders, and owners delete these for space. A missing `library` may be a missing disk."""
        self._replaceable.append(self.root / name)
        return self.root / name

    def create(self) -> None:
        """Make whatever is missing, and keep whatever is there."""
        for folder in (self.library, *self._replaceable):
            folder.mkdir(parents=True, exist_ok=True)
        if not self.marker.exists():
            write_atomically(self.marker, json.dumps({"format": FORMAT_VERSION, "id": secrets.token_hex(8)}).encode())

    def require_mounted(self) -> str:
        """The id in the marker. Raises Failure if there is no library here that this release can use."""
        missing = [folder for folder in self._replaceable if not os.path.lexists(folder)]
        try:
            marker = json.loads(read_fresh(self.marker))
            version, identity = marker["format"], str(marker["id"])
        except OSError as error:
            raise Failure.of(error) from None
        except (ValueError, LookupError, TypeError):
            raise Failure(Cause.STORAGE_UNWRITABLE, detail=f"{self.marker} is damaged") from None
        if version != FORMAT_VERSION:
            message = "The provider's library was made by a newer version of Roadie."
            raise Failure(Cause.STORAGE_UNWRITABLE, message, f"{self.marker} has format {version}; upgrade Roadie")
        for folder in missing:
            with suppress(OSError):  # Songs can still be read.
                folder.mkdir()
        self._require_library()
        return identity

    def _require_library(self) -> None:
        """Once `library/` is seen on another disk it gets a marker of its own, as that disk can go missing alone."""
        note, marker = self.root / "library-is-on-another-disk", self.library / ".mounted"
        if not (marker if note.exists() else self.library).exists():
            raise Failure(Cause.STORAGE_MISSING, detail=f"there is no {marker if note.exists() else self.library}")
        with suppress(OSError):
            if self.library.stat().st_dev != self.root.stat().st_dev and not note.exists():
                marker.touch()
                note.touch()

    def free_bytes(self) -> int:
        """On the fuller disk, if the library has its own."""
        return min(shutil.disk_usage(folder).free for folder in (self.root, self.library))

    def shortfall(self, size: int) -> int:
        """The bytes to free on the working folders' disk, before it can take so many more."""
        return max(size + self._reserve - shutil.disk_usage(self.root).free, 0)

    def require_room(self, size: int, *, in_library: bool = True) -> None:
        if (free := self.free_bytes() if in_library else shutil.disk_usage(self.root).free) < size + self._reserve:
            needed = f"{size // MEGABYTE} MB needed, and ROADIE_MIN_FREE_MB to spare"
            raise Failure(Cause.DISK_FULL, detail=f"{free // MEGABYTE} MB free; {needed}")

    def require_writable(self) -> None:
        """Do as a fetch does: read a file while it is written, then publish it over one that is playing."""
        self.require_mounted()
        self.require_room(0)
        for folder in (self.library, self.previews):
            draft, probe = (it / f".checkup-{secrets.token_hex(8)}" for it in (self.scratch, folder))
            try:
                write_atomically(probe, b"old", drafts=self.scratch)
                with draft.open("wb", buffering=0) as download, draft.open("rb", buffering=0) as merge:
                    download.write(b"new")
                    read_early = merge.read()
                with probe.open("rb"):
                    replace_even_if_open(draft, probe)
                if read_early != b"new" or read_fresh(probe) != b"new":
                    raise Failure(Cause.STORAGE_UNWRITABLE, detail=f"{folder} doesn't show what was just written")
            finally:
                for path in (draft, probe):
                    path.unlink(missing_ok=True)

    @contextmanager
    def scratch_folder(self, lease: str) -> Iterator[Path]:
        """A folder on shared storage, so that publishing is a rename. It is swept once its lease has ended."""
        self.require_mounted()
        folder = self.scratch / f"roadie-{lease}"
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
