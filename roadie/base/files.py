"""Writes that a crash or another machine never sees half done."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MEGABYTE = 1_000_000


def move_into_place(source: Path, target: Path) -> None:
    """Flush a finished file and rename it. From another disk, its bytes are first copied to beside the target."""
    flush(source)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV or source.parent == target.parent:
            raise
        with _draft_in(target.parent) as draft:
            move_into_place(shutil.copyfile(source, draft), target)
        source.unlink()
    flush(target.parent)


def write_atomically(path: Path, data: bytes, drafts: Path | None = None) -> None:
    """`drafts` is a folder in which to write first, if not beside the target."""
    with _draft_in(drafts or path.parent) as draft:
        draft.write_bytes(data)
        move_into_place(draft, path)


def delete_even_if_open(path: Path) -> None:
    """SMB deletes an open file only when it is closed, and by its name, which may be a new file's by then."""
    if path.is_file():
        with _draft_in(path.parent) as aside, suppress(OSError):  # A full disk may have no room even for a name.
            path.rename(aside)
            return
    path.unlink(missing_ok=True)


def replace_even_if_open(source: Path, target: Path) -> None:
    """To SMB, renaming over a file is deleting it. So the old one steps aside, once the new one lies beside it."""
    if not target.is_file():
        return move_into_place(source, target)
    with _draft_in(target.parent) as new, _draft_in(target.parent) as old:
        move_into_place(source, new)
        # On SMB, a file that is open here still seems to be there after another machine has deleted it.
        with suppress(FileNotFoundError):
            target.rename(old)
        try:
            new.rename(target)
        except OSError:
            with suppress(FileNotFoundError):
                old.rename(target)
            raise
    return flush(target.parent)


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    draft = folder / f".{secrets.token_hex(8)}.draft"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def open_fresh(path: Path | str) -> int:
    """Open a file for reading, even one that another machine created a moment ago."""
    try:
        return os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        # NFS remembers "no such file" until it sees the folder change. Opening the folder makes it look.
        os.close(os.open(Path(path).parent, os.O_RDONLY))
        return os.open(path, os.O_RDONLY)


def read_fresh(path: Path | str) -> bytes:
    with os.fdopen(open_fresh(path), "rb", buffering=0) as file:
        return file.read()


def stat_fresh(path: Path | str) -> os.stat_result:
    """Opening makes a network disk ask its server, where a plain stat may answer from a cache."""
    descriptor = open_fresh(path)
    try:
        return os.fstat(descriptor)
    finally:
        os.close(descriptor)


def exists_fresh(path: Path) -> bool:
    with suppress(FileNotFoundError):
        stat_fresh(path)
        return True
    return False


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
