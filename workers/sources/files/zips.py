"""Zipped MP3+G. The names inside only choose what to read, and never where to write."""

import copy
import errno
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from inflate64 import Inflater

from roadie.base.files import MEGABYTE
from roadie.model.failures import Cause, Failure
from workers.media.ffmpeg import BLOCK_BYTES
from workers.sources.files.folders import GRAPHICS, SOUNDS, is_housekeeping, suffix_of

_DEFLATE64 = 9
# It can't be told how much to give back, and gives up to 30,000 bytes for one.
_DEFLATE64_BLOCK_BYTES = 1024
_ENCRYPTED, _IS_UTF_8 = 1, 1 << 11


def graphics_size(path: Path, max_bytes: int) -> int:
    """From the zip's list of contents. Raises Failure, whose detail says why this is no song."""
    with _reading(), ZipFile(path) as archive:
        return pair_in(archive, max_bytes)[0].file_size


def unpack(path: Path, folder: Path, max_bytes: int) -> list[Path]:
    """The graphics and the sound."""
    with _reading():
        archive = ZipFile(path)
    with archive:
        members = {folder / f"unpacked{suffix_of(it.filename)}": it for it in pair_in(archive, max_bytes)}
        for target, member in members.items():
            with target.open("wb") as file:
                file.writelines(_blocks(archive, member))
    return list(members)


def pair_in(archive: ZipFile, max_bytes: int) -> tuple[ZipInfo, ZipInfo]:
    members = [it for it in archive.infolist() if not any(map(is_housekeeping, re.split(r"[/\\]", it.filename)))]
    graphics = [it for it in members if suffix_of(it.filename) == GRAPHICS and it.file_size]
    sounds = [it for it in members if suffix_of(it.filename) in SOUNDS and it.file_size]
    if not graphics or not sounds:
        raise Failure(Cause.DAMAGED, detail=f"the zip holds no {'.mp3' if graphics else '.cdg'}")
    if len(graphics) > 1:
        raise Failure(Cause.DAMAGED, detail="the zip holds several songs. Unpack it")
    stem = graphics[0].filename.rpartition(".")[0].casefold()
    pair = graphics[0], min(sounds, key=lambda it: it.filename.rpartition(".")[0].casefold() != stem)
    if sum(it.file_size for it in pair) > max_bytes:
        raise Failure(Cause.TOO_LARGE, detail=f"the zip unpacks to more than {max_bytes // MEGABYTE} MB")
    if any(it.flag_bits & _ENCRYPTED for it in pair):
        raise Failure(Cause.DAMAGED, detail="the zip needs a password. Unpack it")
    # zipfile unpacks the other methods without a bound.
    if any(it.compress_type not in (ZIP_STORED, ZIP_DEFLATED, _DEFLATE64) for it in pair):
        raise Failure(Cause.DAMAGED, detail="the zip is not packed with Deflate. Unpack it")
    return pair


def _blocks(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    """Never more than the size that the zip states."""
    with _reading():
        member.orig_filename = _name_in_header(archive, member)
        if member.compress_type == _DEFLATE64:
            yield from _inflate64(archive, member)
        else:
            with archive.open(member) as source:
                yield from iter(lambda: source.read(BLOCK_BYTES), b"")


def _name_in_header(archive: ZipFile, member: ZipInfo) -> str:
    """Some programs spell it otherwise in the list of contents, which zipfile takes for damage. Checksums tell."""
    assert archive.fp
    archive.fp.seek(member.header_offset)
    flags, length = struct.unpack("<6xH18xH2x", archive.fp.read(30))
    return archive.fp.read(length).decode("utf-8" if flags & _IS_UTF_8 else "cp437")


def _inflate64(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    # Described like this, zipfile hands over the packed bytes.
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = ZIP_STORED, member.compress_size
    del packed.CRC
    inflater, size, checksum = Inflater(), 0, 0
    with archive.open(packed) as source:
        while data := source.read(_DEFLATE64_BLOCK_BYTES):
            block = inflater.inflate(data)
            size, checksum = size + len(block), zlib.crc32(block, checksum)
            if size > member.file_size:
                break
            yield block
    if (size, checksum) != (member.file_size, member.CRC):
        raise BadZipFile("its contents are not what it states")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, struct.error, EOFError, ValueError, NotImplementedError, OSError) as error:
        # A wrong offset in the zip is an invalid argument. Any other error of the system's is not the zip's fault.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise Failure(Cause.DAMAGED, detail=f"a broken zip: {error}") from None
