"""What a guest gains when Roadie starts on a song before they ask for it."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed.bench import RUNS, Row, heard_out, new_id, party, ratio, seconds
from benchmarks.speed.collection import file_ids, write_takes
from roadie.model.keys import key_id
from sandbox.letsdj import LetsDj
from sandbox.youtube import YouTube

_CHOOSING_SECONDS, _READING_SECONDS, _SAMPLING_SECONDS = 5, 3, 1
_TITLES = ("Amber Road", "Cold Harbour", "Fox Hollow", "Glass Town", "Iron Bell")


def prefetch() -> Iterator[Row]:
    with TemporaryDirectory() as files, YouTube() as youtube:
        write_takes(Path(files), 2)
        with party(youtube, {"ROADIE_COLLECTION": files}, prefetches=True) as stack:
            letsdj = stack.letsdj
            cold = median(seconds(letsdj.fetch(new_id())) for _ in range(3))
            after = median(_after_previews(letsdj, new_id()) for _ in range(RUNS))
            yield ratio("Fetch, 5 s after its preview", after, cold, "cold", 0.1)
            after = median(_after_previews(letsdj, song := new_id(), new_id(), song) for _ in range(3))
            yield ratio("The same, previewed again", after, cold, "cold", 0.1)
            songs = (_first_result(letsdj, youtube, "Nell Dunmore", it, _CHOOSING_SECONDS) for it in _TITLES)
            yield ratio(
                "Fetch, 5 s after a sure search", median(seconds(letsdj.fetch(it)) for it in songs), cold, "cold", 0.1
            )
            songs = (_first_result(letsdj, youtube, "Ivo Brandt", it, _READING_SECONDS) for it in _TITLES)
            yield Row("Preview, 3 s after a sure search", median(seconds(letsdj.preview(it)) for it in songs), "s", 0.3)
            time.sleep(_CHOOSING_SECONDS)
            yield heard_out(stack, "A file", *file_ids(stack, 2))
            yield heard_out(stack, "A key", key_id(new_id(), -2), key_id(new_id(), -2))


def _after_previews(letsdj: LetsDj, *songs: str) -> float:
    for song in songs:
        seconds(letsdj.preview(song))
        time.sleep(_SAMPLING_SECONDS)
    time.sleep(_CHOOSING_SECONDS - _SAMPLING_SECONDS)
    taken = seconds(letsdj.fetch(songs[-1]))
    time.sleep(_CHOOSING_SECONDS * (len(songs) > 1))  # The other song's prefetch may go on.
    return taken


def _first_result(letsdj: LetsDj, youtube: YouTube, artist: str, title: str, wait_seconds: float) -> str:
    youtube.titles[new_id()] = f"{artist} - {title} (Karaoke Version)"
    results = letsdj.search(f"{artist} {title}").wait(60)["results"]
    time.sleep(wait_seconds)
    return str(results[0]["externalId"])
