"""The next singer's song on a home line, whatever else wants that line."""

import time
from collections.abc import Iterator

from benchmarks.speed.bench import Row, new_id, party, ratio, seconds
from sandbox.cluster import wait_until
from sandbox.demo import Stack
from sandbox.letsdj import Job, LetsDj
from sandbox.youtube import YouTube

_HOME_MBIT = 15


def link() -> Iterator[Row]:
    with YouTube(mbit=_HOME_MBIT) as youtube, party(youtube, prefetches=True) as stack:
        letsdj = stack.letsdj
        alone = seconds(letsdj.fetch(new_id(), 1))
        yield ratio("Position 1, after three overtaken", _after_overtaking(letsdj, youtube), alone, "alone", 1.1)
        yield ratio("Position 1, beside preloads", _beside_preloads(stack, youtube), alone, "alone", 1.1)
        yield Row("A preview beside many fetches", _preview_beside_fetches(letsdj, youtube), "s", 15)
        yield ratio("Position 1, with a preview every 2 s", _while_browsing(letsdj), alone, "alone", 1.15)


def _under_way(letsdj: LetsDj, youtube: YouTube, position: int) -> Job:
    job = letsdj.fetch(song := new_id(), position)
    wait_until(lambda: youtube.stats[f"bytes:{song}"] > 500_000, "the download to start")
    return job


def _cancel_the_rest(letsdj: LetsDj) -> None:
    for job in letsdj.pending:
        letsdj.cancel(job)
    time.sleep(4)


def _after_overtaking(letsdj: LetsDj, youtube: YouTube) -> float:
    for position in (9, 6, 3):
        _under_way(letsdj, youtube, position)
    taken = seconds(letsdj.fetch(new_id(), 1))
    _cancel_the_rest(letsdj)
    return taken


def _beside_preloads(stack: Stack, youtube: YouTube) -> float:
    youtube.mbit = 200
    seconds(stack.letsdj.fetch(new_id()))
    youtube.mbit = _HOME_MBIT
    songs = [new_id() for _ in range(4)]
    stack.run("add", "--no-wait", *(f"https://youtu.be/{song}" for song in songs))
    wait_until(lambda: any(youtube.stats[f"bytes:{song}"] for song in songs), "a preload to start")
    taken = seconds(stack.letsdj.fetch(new_id(), 1))
    stack.run("library", "cancel", "--all")
    _cancel_the_rest(stack.letsdj)
    return taken


def _preview_beside_fetches(letsdj: LetsDj, youtube: YouTube) -> float:
    _under_way(letsdj, youtube, 1)
    for position in range(2, 8):
        letsdj.fetch(new_id(), position)
    taken = seconds(letsdj.preview(new_id()))
    _cancel_the_rest(letsdj)
    return taken


def _while_browsing(letsdj: LetsDj) -> float:
    job = letsdj.fetch(new_id(), 1)
    while not job.ended_at:
        letsdj.preview(new_id())
        time.sleep(2)
    return seconds(job)
