"""What Roadie costs when idle, and as its library grows."""

import json
import secrets
import shutil
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import psutil
import requests
from redis import Redis

from benchmarks.speed.bench import RUNS, Row, new_id, party, ratio, seconds, submit
from benchmarks.speed.serving import first_byte_seconds
from roadie.model.tracks import Track, file_stem
from roadie.settings.groups import MachineSettings
from sandbox.cluster import wait_until
from sandbox.demo import Stack
from sandbox.youtube import YouTube

_IDLE_SECONDS = 30
_LARGE = 100_000


def idle() -> Iterator[Row]:
    with YouTube() as youtube, party(youtube, prefetches=True) as stack:
        letsdj = stack.letsdj
        for _ in range(2):
            with letsdj.together():
                jobs = [ask(new_id()) for ask in (letsdj.search, letsdj.preview, letsdj.fetch) for _ in range(4)]
            for job in jobs:
                seconds(job)
            for song in letsdj.tracks:
                first_byte_seconds(letsdj.media_url(song))
        time.sleep(_IDLE_SECONDS)  # For the prefetches.
        up = psutil.Process(stack.pid)
        processes = [up, *up.children(recursive=True)]
        before = _cpu_seconds(processes)
        time.sleep(_IDLE_SECONDS)
        share = (_cpu_seconds(processes) - before) / _IDLE_SECONDS
        memory = sum(process.memory_full_info().pss for process in processes)
        # Previews last, as their prefetches would slow the rest.
        asks = (letsdj.search, letsdj.fetch, letsdj.preview)
        times = {ask.__name__: [seconds(ask(new_id())) for _ in range(1 + RUNS)] for ask in asks}
    yield Row("Idle memory", memory / 1e6, "MB PSS", 350, detail=f"{len(processes)} processes")
    yield Row("Idle processor", 100 * share, "% of core", 2)
    for kind, (first, *later) in times.items():
        yield ratio(f"First {kind} after that rest", first, median(later), "later")


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


@dataclass(frozen=True)
class _Costs:
    start_up: float
    a_range: float
    a_fetch: float
    a_scrape: float


def library() -> Iterator[Row]:
    small, large = (_costs(size) for size in (1_000, 10_000))
    for (name, few), many in zip(asdict(small).items(), asdict(large).values(), strict=True):
        at_most = 10 if name == "start_up" else None
        yield ratio(f"10,000 songs: {name.replace('_', ' ')}", many, few, "1,000", at_most)


def _costs(size: int) -> _Costs:
    with YouTube() as youtube, party(youtube) as stack:
        letsdj = stack.letsdj
        stack.stop()
        stock(stack, size)
        started_at = time.monotonic()
        stack.start()
        wait_until(lambda: len(letsdj.tracks) == size, "the library to be synced")
        start_up = time.monotonic() - started_at
        time.sleep(5)
        a_fetch = median(seconds(letsdj.fetch(song := new_id())) for _ in range(RUNS))
        a_range = median(first_byte_seconds(letsdj.media_url(song)) for _ in range(100))
        a_scrape = median(requests.get(stack.metrics_url, timeout=10).elapsed.total_seconds() for _ in range(50))
    return _Costs(start_up, a_range, a_fetch, a_scrape)


def stock(stack: Stack, songs: int, size_bytes: int = 1) -> None:
    for number in range(songs):
        track = Track(new_id(), f"Song {number}", "Artist", 240, size_bytes=size_bytes)
        media = stack.data_dir / "library" / f"{file_stem(track.external_id)}.mp4"
        media.with_suffix(".json").write_text(json.dumps(asdict(track)))
        media.write_bytes(bytes(size_bytes))


def large() -> Iterator[Row]:
    """The poller and the owner's searches, with 100,000 songs."""
    with YouTube() as youtube, party(youtube, {"ROADIE_LIBRARY_MAX_MB": "1"}) as stack:
        stack.stop()
        stock(stack, _LARGE, size_bytes=100)
        shutil.rmtree(stack.environment["ROADIE_STATE_DIR"])
        for name in ("start, empty Redis", "start"):
            stack.stop()
            stack.letsdj.tracks.clear()
            stack.start()
            searches = []
            while len(stack.letsdj.tracks) < _LARGE:
                searches.append(seconds(stack.letsdj.search(new_id())))
            detail = f"searches meanwhile: the first {searches[0]:.2f} s, then at most {max(searches[1:]):.2f} s"
            [poller] = [it for it in psutil.Process(stack.pid).children() if it.name() == "roadie-poller"]
            yield Row(f"100,000 songs: {name}", at_start := _cpu_seconds([poller]), "s of core", 15, detail=detail)
        yield Row("100,000 songs: start's Redis commands", _redis_commands(stack) / 1000, "thousand")
        time.sleep(_IDLE_SECONDS)
        share = (_cpu_seconds([poller]) - at_start) / _IDLE_SECONDS
        yield Row("100,000 songs: over the ceiling", 100 * share, "% of core", 2)
        started_at = time.monotonic()
        stack.run("library", "list", "4711").check_returncode()
        yield Row("100,000 songs: library list WORD", time.monotonic() - started_at, "s", 1.5)
        yield Row("100,000 songs: console search", _search_after_a_change(stack), "s", 0.2, detail="after a change")


def _redis_commands(stack: Stack) -> int:
    """Since `roadie up` started, with those inside scripts."""
    machine = MachineSettings(data_dir=stack.data_dir, state_dir=Path(stack.environment["ROADIE_STATE_DIR"]))
    with Redis.from_url(machine.redis_address) as redis:
        return int(redis.info()["total_commands_processed"])


def _search_after_a_change(stack: Stack) -> float:
    """The slowest of several, each after one title was corrected."""
    with requests.Session() as browser:
        submit(browser, stack, "login", password=stack.console_password)
        browser.get(f"{stack.base_url}/console/library?q=song")
        times = []
        for song in list(stack.letsdj.tracks)[:RUNS]:
            submit(browser, stack, f"song?id={song}", title=(title := secrets.token_hex(6)), artist="Artist")
            page = browser.get(f"{stack.base_url}/console/library?q={title}")
            if song not in page.text:
                raise RuntimeError(f"The search did not find {song} under its new title.")
            times.append(page.elapsed.total_seconds())
    return max(times)
