"""Plays the plan round by round: a burst of jobs, one fault in the midst of it, and a wait for every job to end."""

import sched
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from benchmarks.soak import audit
from benchmarks.soak.faults import Fault, Saboteur
from benchmarks.soak.plan import Round, Wish, plan
from sandbox.cluster import QUICK_SETTINGS, Cluster, quick_letsdj, wait_until
from sandbox.leaks import leaked_files, leaked_keys, leaked_processes
from sandbox.letsdj import Job, LetsDj
from sandbox.youtube import YouTube

_SETTINGS = QUICK_SETTINGS | {
    "ROADIE_FETCH_CONCURRENCY": "2",
    "ROADIE_PREFETCH_MB_PER_HOUR": "500",
    "ROADIE_LOG_FORMAT": "json",
}
_SONG_SECONDS = 10
_ROUND_SECONDS = 90
_SETTLING_SECONDS = 20


@dataclass(frozen=True)
class Result:
    findings: dict[str, list[str]]
    """Every list must be empty."""
    endings: Counter[str]
    faults: int
    seconds: float
    start_mb: float
    end_mb: float
    log: str


def play(jobs: int, seed: int, on_round: Callable[[str], None]) -> Result:
    with (
        quick_letsdj() as letsdj,
        YouTube(mbit=200, latency=0.01, song_seconds=_SONG_SECONDS) as youtube,
        Cluster(letsdj, youtube, _SETTINGS) as cluster,
    ):
        saboteur = Saboteur(cluster, seed)
        wait_until(lambda: letsdj.polls and cluster.is_serving() and cluster.slots() >= saboteur.slots, "the roles", 90)
        started_at, start_mb = time.monotonic(), audit.memory_mb(cluster)
        rounds = plan(jobs, seed, list(saboteur.faults))
        lost: list[str] = []
        downloads_when_stored: dict[str, int] = {}
        for number, round_ in enumerate(rounds, start=1):
            fault = saboteur.faults[round_.fault]
            lost += filter(None, (audit.why_lost(job, fault.fails_with) for job in _play_round(letsdj, round_, fault)))
            stored = {song: count for song, count in audit.downloads(youtube).items() if song in letsdj.tracks}
            downloads_when_stored = stored | downloads_when_stored
            on_round(f"{time.monotonic() - started_at:4.0f} s  round {number} of {len(rounds)}: {round_.fault}")

        with suppress(TimeoutError):
            wait_until(lambda: _has_settled(cluster), seconds=_SETTLING_SECONDS)
        findings = {
            "Jobs lost": lost + audit.lost_media(cluster),
            "Rules broken": [str(violation) for violation in letsdj.violations],
            "Duplicate downloads": audit.duplicate_downloads(cluster, youtube, downloads_when_stored),
            "Leaked processes": leaked_processes(cluster),
            "Leaked files": leaked_files(cluster),
            "Leaked Redis keys": leaked_keys(cluster),
            "Roles that exited": saboteur.exited_roles(),
        }
        endings = Counter[str](job.status for job in letsdj.jobs.values())
        seconds = time.monotonic() - started_at
        return Result(findings, endings, len(rounds), seconds, start_mb, audit.memory_mb(cluster), cluster.log)


def _play_round(letsdj: LetsDj, round_: Round, fault: Fault) -> list[Job]:
    jobs: list[Job] = []
    guests = sched.scheduler()

    def ask(wish: Wish) -> None:
        if wish.kind == "fetch":
            job = letsdj.fetch(wish.subject, wish.position)
        else:
            job = letsdj.search(wish.subject) if wish.kind == "search" else letsdj.preview(wish.subject)
        jobs.append(job)
        if wish.cancel_seconds is not None:
            guests.enter(wish.cancel_seconds, 0, letsdj.cancel, (job,))

    seconds = 0.0
    for wish in round_.wishes:
        seconds += wish.pause_seconds
        guests.enter(seconds, 0, ask, (wish,))
    with ThreadPoolExecutor(1) as background:
        asking = background.submit(guests.run)
        time.sleep(round_.fault_seconds)
        fault.strike()
        asking.result()
    with suppress(TimeoutError):
        wait_until(lambda: all(job.ended_at for job in jobs), seconds=_ROUND_SECONDS)
    return jobs


def _has_settled(cluster: Cluster) -> bool:
    return not (leaked_keys(cluster) or leaked_files(cluster) or leaked_processes(cluster))
