"""Checks shared storage from this machine."""

from collections.abc import Iterator

from roadie.base.files import MEGABYTE
from roadie.library.storage import Storage
from roadie.monitoring.checkups import Finding, require_writable

# About what a long evening downloads.
_LOW_BYTES = 2000 * MEGABYTE


def check_storage(storage: Storage) -> Iterator[Finding]:
    require_writable(storage)
    free = storage.free_bytes()
    yield Finding("ok", f"{storage.root} has its marker, takes a write and a rename, and has {free / 1e9:.1f} GB free.")
    if free < _LOW_BYTES:
        yield Finding("warn", "A long party could fill the disk.", "Free some space, or set ROADIE_LIBRARY_MAX_MB.")
