import struct
import subprocess
import zlib
from array import array
from itertools import pairwise

from inflate64 import Deflater


def _decoded(song, at, *options):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-ss", str(at), "-i", song, *options, "-"])


def colour(song, at):
    """Of the upper half."""
    options = ("-frames:v", "1", "-vf", "crop=iw/2:ih/4:iw/4:ih/8,scale=1:1", "-pix_fmt", "rgb24", "-f", "rawvideo")
    red, _, blue = _decoded(song, at, *options)
    return "red" if red > 200 > 50 > blue else "blue" if blue > 200 > 50 > red else None


def hertz(song, at=1):
    """Of the right channel, to the nearest 20."""
    samples = array("h", _decoded(song, at, "-t", "1", "-af", "aformat=cl=stereo,pan=mono|c0=c1", "-f", "s16le"))
    return round(sum(a < 0 <= b for a, b in pairwise(samples)) / 20) * 20


def write_deflate64(path, members, stated_size=None):
    """As Windows does, and `zipfile` can't."""
    body = listing = b""
    for name, data in members.items():
        deflater = Deflater()
        packed = deflater.deflate(data) + deflater.flush()
        sizes = len(packed), stated_size or len(data)
        fields = struct.pack("<5H3L2H", 21, 0, 9, 0, 33, zlib.crc32(data), *sizes, len(name), 0)
        listing += b"PK\1\2\25\0" + fields + struct.pack("<3H2L", 0, 0, 0, 0, len(body)) + name.encode()
        body += b"PK\3\4" + fields + name.encode() + packed
    end = struct.pack("<4H2LH", 0, 0, len(members), len(members), len(listing), len(body), 0)
    path.write_bytes(body + listing + b"PK\5\6" + end)
    return path
