"""How long each kind of job takes, alone and in a burst."""

import random
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.speed import peer
from benchmarks.speed.bench import RUNS, Row, new_id, party, ratio, seconds
from sandbox.cluster import Cluster, wait_until
from sandbox.letsdj import LetsDj
from sandbox.youtube import YouTube

_CALLS_PER_EXTRACTION = 4
_BURST = 8
_STREAM_MBIT = 20


def single() -> Iterator[Row]:
    with YouTube() as youtube, party(youtube) as stack:
        yield from _searches(stack.letsdj, youtube)
        yield from _songs(stack.letsdj, youtube)


def _searches(letsdj: LetsDj, youtube: YouTube) -> Iterator[Row]:
    terms = [new_id() for _ in range(RUNS)]
    ours, theirs = zip(*((seconds(letsdj.search(term)), peer.search(youtube)) for term in terms), strict=True)
    yield ratio("Search", median(ours), median(theirs), "peer", 0.35)
    calls = youtube.stats["search"]
    again = median(seconds(letsdj.search(term.swapcase())) for term in terms)
    yield Row("Repeated search", again * 1000, "ms", 50, detail=f"{youtube.stats['search'] - calls} calls to YouTube")


def _songs(letsdj: LetsDj, youtube: YouTube) -> Iterator[Row]:
    previewed, fetched = ([new_id() for _ in range(RUNS)] for _ in range(2))
    clips, peer_clips = zip(*((seconds(letsdj.preview(song)), peer.clip(youtube)) for song in previewed), strict=True)
    songs, peer_songs = zip(*((seconds(letsdj.fetch(song)), peer.fetch(youtube)) for song in fetched), strict=True)
    song_bytes = youtube.stats[f"bytes:{fetched[0]}"]
    floor = song_bytes * 8 / (youtube.mbit * 1e6) + _CALLS_PER_EXTRACTION * youtube.latency

    yield ratio("Preview", median(clips), median(peer_clips), "peer", 0.65)
    yield Row("Preview's bytes", 100 * youtube.stats[f"bytes:{previewed[0]}"] / song_bytes, "% of song", 10)
    yield ratio("Fetch, verified", median(songs), median(peer_songs), "peer", 0.85)
    yield ratio("Fetch, verified", median(songs), floor, "floor")
    after_preview = median(seconds(letsdj.fetch(song)) for song in previewed)
    extractions = max(youtube.stats[f"watch:{song}"] for song in previewed) - 1
    yield Row("Extractions after a preview", extractions, "", 0, detail=f"the fetch took {after_preview:.3f} s")
    yield Row("Fetch of a library song", 1000 * median(seconds(letsdj.fetch(song)) for song in fetched), "ms", 100)

    yield ratio("Fetch that needs a gain", seconds(letsdj.fetch("quiet______")), median(songs), "plain", 1.1)


def burst() -> Iterator[Row]:
    with YouTube() as youtube, party(youtube) as stack:
        letsdj = stack.letsdj
        lone = median(seconds(letsdj.fetch(new_id())) for _ in range(3))
        idle_search = median(seconds(letsdj.search(new_id())) for _ in range(RUNS))
        serial = sum(peer.fetch(youtube) for _ in range(_BURST))
        firsts, lasts, disorder, searches = [], [], 0, []
        for seed in range(3):
            with letsdj.together():
                jobs = {at: letsdj.fetch(new_id(), at) for at in random.Random(seed).sample(range(_BURST), _BURST)}
            while not all(job.ended_at for job in jobs.values()):
                searches.append(seconds(letsdj.search(new_id())))
                time.sleep(1.3)
            ready = [seconds(jobs[at], since=jobs[0].claimed_at) for at in range(_BURST)]
            firsts.append(ready[0])
            lasts.append(max(ready))
            disorder += ready != sorted(ready)
    yield ratio("Burst: lowest position", median(firsts), lone, "lone", 1.25)
    yield Row("Burst: runs out of order", disorder, "", 0)
    yield ratio("Burst: all eight", median(lasts), serial, "peer", 0.75)
    yield ratio("Search during the burst", median(searches), idle_search, "idle", 2)
    yield ratio("Slowest search during the burst", max(searches), idle_search, "idle")


def encoding() -> Iterator[Row]:
    """Videos that YouTube offers only as VP9 have to be encoded, which keeps a slot and the processor for long."""
    with YouTube() as youtube, party(youtube) as stack:
        letsdj = stack.letsdj
        lone = median(seconds(letsdj.fetch(new_id())) for _ in range(3))
        later = [letsdj.fetch(f"vp9only___{position}", position) for position in (1, 2, 3)]
        time.sleep(15)
        if any(job.ended_at for job in later):
            raise RuntimeError("An encoding ended before the next singer's song was asked for.")
        beside = median(seconds(letsdj.fetch(new_id(), 0)) for _ in range(3))
    yield Row("Beside three encodings", beside - lone, "s more", 2, detail=f"{beside:.3g} s against {lone:.3g} s")


def scaling() -> Iterator[Row]:
    one, four = (_songs_a_minute(workers) for workers in (1, 4))
    yield Row("Four fetch workers", four / one, "× one", at_least=3.2, detail=f"{four:.1f} against {one:.1f} a minute")


def _songs_a_minute(workers: int) -> float:
    settings = {"ROADIE_MAX_TRANSFERS": "8", "ROADIE_FETCH_CONCURRENCY": "1"}
    with (
        YouTube(mbit=1000, stream_mbit=_STREAM_MBIT) as youtube,
        LetsDj() as letsdj,
        Cluster(letsdj, youtube, settings) as cluster,
    ):
        cluster.run_roles("fetch")
        for _ in range(workers - 1):
            cluster.role("worker", "fetch")
        wait_until(lambda: cluster.slots() == workers)
        with letsdj.together():
            jobs = [letsdj.fetch(new_id(), position) for position in range(2 * workers)]
        seconds(jobs[0])
        return 60 * len(jobs) / max(seconds(job, since=jobs[0].claimed_at) for job in jobs)
