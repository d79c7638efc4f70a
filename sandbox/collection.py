"""Made-up karaoke files, with the habits of real discs.

The palette is loaded once, and the graphics end before the sound. The background turns from blue to red half way
through the song, so that a test can read the timing from the picture.
"""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

MUSIC_HERTZ, SINGER_HERTZ = 440, 1500
HISS = "0.002*(random(0)-0.5)"
"""To add to a tone in `aevalsrc`. A pure tone takes four times as long as music to encode as AAC."""

_PACKETS_PER_SECOND = 300
_CLEAR, _DRAW_TILE, _LOAD_COLOURS = 1, 6, 30
_BLUE, _RED, _YELLOW = 1, 2, 3
_COLOURS = (0x000, 0x00F, 0xF00, 0xFF0)
_COLUMNS, _ROWS = range(4, 46), range(11, 16)

_HITS = ("Salt Road", "Glass Harbour", "Waitin' on the Tide", "Velvet Morning")
SHELVES = (
    *(
        f"Discs/{disc}/{disc}-0{track} - Okra Velvet - {title}.zip"
        for disc in ("LK1001", "MN2002", "EN3003")
        for track, title in enumerate(_HITS, start=1)
    ),
    "Discs/LK1001/LK1001-05 - Okra Velvet - Salt Road (w-vocals).zip",
    *(f"Turned round/{title} - Okra Velvet.zip" for title in ("Paper Kite", "Long Way Home", "Tin Roof")),
    "80s/The Velvet Pylons - Neon Summer.zip",
    "Duets/Ada Thornbury & Marlow Finch - Two Tickets.zip",
    "KTV/200101_國語_林曉雲_長夜燈火_V0.zip",
    "KTV/陈小川-海边的风-国语-流行.zip",
    "Северный Трамвай - Поздний вечер.zip",
)
"""A small collection as owners have them: duplicates, folders, a disc that is turned round, and several scripts."""


def graphics(seconds: float) -> bytes:
    """For a song of this length. Rows of tiles fill the lower half, about as fast as a disc paints its words."""
    count, turn = int(seconds * 0.9 * _PACKETS_PER_SECOND), int(seconds / 2 * _PACKETS_PER_SECOND)
    packets = {}
    for step, place in enumerate(range(12, count, 12)):
        line, column = divmod(step, len(_COLUMNS))
        dots = [(step * 37 + row * row * 11) % 64 for row in range(12)]
        where = _ROWS[line % len(_ROWS)], _COLUMNS[column]
        packets[place] = _packet(_DRAW_TILE, _BLUE if place < turn else _RED, _YELLOW, *where, *dots)
    packets[0] = _packet(_LOAD_COLOURS, *(half for colour in _COLOURS for half in divmod(colour, 64)))
    packets[1], packets[turn] = _packet(_CLEAR, _BLUE), _packet(_CLEAR, _RED)
    return b"".join(packets.get(place, bytes(24)) for place in range(count))


def _packet(instruction: int, *data: int) -> bytes:
    return bytes((9, instruction, 0, 0, *data)).ljust(24, b"\0")


def write_pair(stem: Path, seconds: float, *, right_hertz: int = MUSIC_HERTZ) -> list[Path]:
    pair = [Path(f"{stem}.cdg"), Path(f"{stem}.mp3")]
    stem.parent.mkdir(parents=True, exist_ok=True)
    pair[0].write_bytes(graphics(seconds))
    sound = f"{tones(0.125, MUSIC_HERTZ, right_hertz)}:d={seconds}"
    ffmpeg("-filter_complex", sound, "-compression_level", "9", pair[1])
    return pair


def tones(size: float, *hertz: int) -> str:
    """An endless source for ffmpeg, with one tone for each channel."""
    return "aevalsrc=" + "|".join(f"{size}*sin(2*PI*{it}*t)+{HISS}" for it in hertz)


def write_zip(stem: Path, seconds: float) -> Path:
    with ZipFile(path := Path(f"{stem}.zip"), "w", ZIP_DEFLATED) as archive:
        for part in write_pair(stem, seconds):
            archive.write(part, f"disc/track01{part.suffix}")
            part.unlink()
    return path


def write_video(path: Path, seconds: float, *options: str, picture_seconds: float | None = None) -> Path:
    """Its first sound track is the singer, and its second the music. Only `options` can label them."""
    turning = f"drawbox=color=red:t=fill:enable='gte(t,{seconds / 2})'"
    sources = [f"color=blue:320x240:25:{picture_seconds or seconds},{turning}"]
    sources += [f"{tones(0.25, hertz)}:d={seconds}" for hertz in (SINGER_HERTZ, MUSIC_HERTZ)]
    inputs = [word for source in sources for word in ("-f", "lavfi", "-i", source)]
    ffmpeg(*inputs, "-map", "0", "-map", "1", "-map", "2", *options, path)
    return path


def write_samples(folder: Path) -> None:
    """For the demo."""
    write_pair(folder / "DEMO01-01 - The Paper Lanterns - Midnight Ferry", 20)
    write_zip(folder / "DEMO02-07 - Paper Lanterns, The - Midnight Ferry", 20)
    write_pair(folder / "DEMO01-02 - Renée Marlowe - Café Weather (Multiplex)", 20, right_hertz=SINGER_HERTZ)
    write_video(folder / "Okra Velvet - Second Helping.mkv", 20, "-metadata:s:a:1", "title=Instrumental")
    write_shelves(folder, SHELVES, 20)


def write_shelves(folder: Path, paths: Iterable[str], seconds: float) -> None:
    """One short song under every name."""
    samples: dict[str, Path] = {}
    for path in (folder / it for it in paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in samples:
            os.link(samples[path.suffix], path)
        elif path.suffix == ".zip":
            samples[path.suffix] = write_zip(path.with_suffix(""), seconds)
        else:
            samples[path.suffix] = write_video(path, seconds)


def ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *arguments], check=True)
