"""What the owner's own files cost: converting them, changing key, and having a hundred thousand."""

import os
import random
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed.bench import Row, memory, party, ratio, seconds
from roadie.model.keys import key_id
from roadie.model.tracks import file_stem
from sandbox.cluster import wait_until
from sandbox.collection import ffmpeg, write_pair, write_zip
from sandbox.demo import Stack
from sandbox.youtube import YouTube

_SONG_SECONDS = 240
_SONGS = 3
_FILES = 100_000
_SEARCHES = 12


def conversions() -> Iterator[Row]:
    with TemporaryDirectory() as files, TemporaryDirectory() as scratch:
        graphics, sound = write_takes(Path(files), _SONGS)
        with YouTube() as youtube, party(youtube, {"ROADIE_COLLECTION": files}) as stack:
            yield from _conversions(stack, graphics, sound, Path(scratch, "peer.mp4"))


def write_takes(folder: Path, count: int) -> tuple[Path, Path]:
    """Four-minute MP3+G songs. Returns the first."""
    graphics, sound = write_pair(folder / "Tone - Take 0", _SONG_SECONDS)
    # Noise fills the spectrum as music does, which is what the coders' time depends on.
    noise = f"anoisesrc=d={_SONG_SECONDS}:c=pink:r=44100:seed="
    ffmpeg("-filter_complex", f"{noise}1[a];{noise}2[b];[a][b]join", "-compression_level", "9", sound)
    for take in range(1, count):
        for part in (graphics, sound):
            os.link(part, part.with_stem(f"Tone - Take {take}"))
    return graphics, sound


def file_ids(stack: Stack, songs: int) -> list[str]:
    _scan(stack, songs)
    return [line.split()[0] for line in stack.run("collection", "list").stdout.splitlines()]


def _conversions(stack: Stack, graphics: Path, sound: Path, target: Path) -> Iterator[Row]:
    letsdj, songs = stack.letsdj, file_ids(stack, _SONGS)
    preview = median(seconds(letsdj.preview(song)) for song in songs)
    ours = median(seconds(letsdj.fetch(song)) for song in songs)
    picture = ("-vf", "fps=25", "-c:v", "libx264", "-preset", "ultrafast", "-b:v", "500k", "-pix_fmt", "yuv420p")
    theirs = _timed("-i", sound, "-i", graphics, *picture, "-c:a", "aac", target)
    yield ratio("MP3+G song, ready", ours, theirs, "peer", 0.4)
    yield Row("MP3+G preview", preview, "s", 1.5)

    original = stack.data_dir / "library" / f"{file_stem(songs[0])}.mp4"
    for semitones in (2, -2):
        ours = median(seconds(letsdj.fetch(key_id(song, semitones))) for song in songs)
        shift = ("-af", f"rubberband=pitch={2 ** (semitones / 12)}")
        theirs = _timed("-i", original, "-c:v", "copy", *shift, "-c:a", "aac", target)
        yield ratio(f"Another key, {semitones:+}", ours, theirs, "ffmpeg", 0.5)


def _timed(*arguments: str | Path) -> float:
    started_at = time.monotonic()
    ffmpeg(*arguments)
    return time.monotonic() - started_at


def files() -> Iterator[Row]:
    with TemporaryDirectory() as folder, YouTube() as youtube, party(youtube) as stack:
        terms = write_files(Path(folder), _FILES)
        search_before, memory_before = _search_seconds(stack, terms), memory(stack)
        stack.stop()
        stack.environment["ROADIE_COLLECTION"] = folder
        stack.start()
        started_at = time.monotonic()
        wait_until(lambda: "collection read" in stack.log, "the first scan", 600)
        first = time.monotonic() - started_at
        time.sleep(6)  # For the search worker to load the names.
        again = _scan(stack, _FILES)
        time.sleep(3)
        more = [after - before for after, before in zip(_search_seconds(stack, terms), search_before, strict=True)]
        more_memory = memory(stack) - memory_before
    yield Row("First scan of 100,000 files", first, "s", 60)
    yield Row("Scan with no change", again, "s", 10)
    each = ", ".join(f"{1000 * it:.0f}" for it in more)
    yield Row("Slowest search with 100,000 files", 1000 * max(more), "ms more", 30, detail=each)
    yield Row("Memory for 100,000 files", more_memory / 1e6, "MB more", 100)


def write_files(folder: Path, count: int) -> list[str]:
    """Half are zips and half loose pairs. Returns terms: whole names, words, typos, misses, artists and letters."""
    chance = random.Random(0)
    syllables = [a + b + c for a in "bdfghklmnprstvw" for b in "aeiou" for c in ("", "n", "r", "s")]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 3))).title() for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(10, len(words) + 10)))
    artists = [" ".join(chance.choices(words, k=2)) for _ in range(count // 8)]
    with TemporaryDirectory() as samples:
        zipped = write_zip(Path(samples, "sample"), 0.1).read_bytes()
    names: list[str] = []
    for number in range(count):
        title = " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(1, 5)))
        # The first artists have many songs, and every song is on several discs.
        artist = artists[number % 2] if number < 200 else chance.choice(artists)
        names.append(f"{artist} - {title}" if number < count // 3 else chance.choice(names))
        disc, track = divmod(number, 20)
        (within := folder / f"SC{1000 + disc}").mkdir(parents=True, exist_ok=True)
        for suffix in (".zip",) if disc % 2 else (".cdg", ".mp3"):
            (within / f"{within.name}-{track + 1:02} - {names[-1]}{suffix}").write_bytes(zipped)
    each = _SEARCHES // 6
    typos = [f"{name[:2]}x{name[3:]}" for name in chance.sample(names, each)]
    misses = [f"{it} nowhere zzz" for it in words[:each]]
    return [*chance.sample(names, each), *words[:each], *typos, *misses, *artists[:each], *"bs"[:each]]


def _scan(stack: Stack, songs: int) -> float:
    """Of the whole command."""
    started_at = time.monotonic()
    if not (result := stack.run("collection", "scan")).stdout.startswith(f"{songs:,} songs"):
        raise RuntimeError(f"The scan went wrong: {result.stdout[-500:]}{result.stderr}")
    return time.monotonic() - started_at


def _search_seconds(stack: Stack, terms: list[str]) -> list[float]:
    """The better of two. YouTube's answers are cached first, so its delays don't count."""
    with stack.letsdj.together():
        jobs = list(map(stack.letsdj.search, terms))
    for job in jobs:
        seconds(job)
    return [min(seconds(stack.letsdj.search(term)) for _ in range(2)) for term in terms]
