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
