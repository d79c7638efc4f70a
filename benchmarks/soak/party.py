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
from benchmarks.soak.home import SONG_SECONDS, Home
from benchmarks.soak.plan import Round, Wish, plan
from sandbox.cluster import quick_letsdj, wait_until
from sandbox.leaks import leaked_files, leaked_keys, leaked_processes
from sandbox.letsdj import Job
from sandbox.youtube import YouTube

_ROUND_SECONDS = 90
_SETTLING_SECONDS = 40
_MEMORY_SAMPLES = 20


@dataclass(frozen=True)
class Result:
    findings: dict[str, list[str]]
    """Every list must be empty."""
    endings: Counter[str]
    faults: int
    seconds: float
    memory: dict[int, Counter[str]]
    """Each role's megabytes, by the jobs played so far."""
    log: str


def play(jobs: int, seed: int, on_round: Callable[[str], None]) -> Result:
    with (
        quick_letsdj() as letsdj,
        YouTube(mbit=200, latency=0.01, song_seconds=SONG_SECONDS) as youtube,
        Home(letsdj, youtube, files=jobs + 1) as cluster,
    ):
        saboteur = Saboteur(cluster, seed)
        file_ids = cluster.file_ids()
        started_at, memory = time.monotonic(), {0: audit.memory_mb(cluster)}
        rounds = plan(
            jobs, seed, list(saboteur.faults), [name for name, it in saboteur.faults.items() if not it.ends_a_role]
        )
        lost: list[str] = []
        downloads_when_stored: dict[str, int] = {}
        for number, round_ in enumerate(rounds, start=1):
            fault = saboteur.faults[round_.fault]
            played = _play_round(cluster, round_, fault, file_ids)
            found = list(filter(None, (audit.why_lost(job, fault.fails_with) for job in played)))
            found += audit.lost_previews(letsdj, played)
            lost += found
            stored = {song: count for song, count in audit.downloads(youtube).items() if song in letsdj.tracks}
            downloads_when_stored = stored | downloads_when_stored
            if number * _MEMORY_SAMPLES % len(rounds) < _MEMORY_SAMPLES:
                memory[len(letsdj.jobs)] = audit.memory_mb(cluster)
            seconds = time.monotonic() - started_at
            on_round("\n    ".join([f"{seconds:4.0f} s  round {number} of {len(rounds)}: {round_.fault}", *found]))

        with suppress(TimeoutError):
            wait_until(lambda: _has_settled(cluster), seconds=_SETTLING_SECONDS)
        findings = {
            "Jobs lost": lost + audit.lost_media(cluster),
            "Lines lost": audit.lost_lines(cluster),
            "Songs out of date": audit.stale_songs(cluster),
            "Rules broken": [str(violation) for violation in letsdj.violations],
            "Duplicate downloads": audit.duplicate_downloads(cluster, youtube, downloads_when_stored),
            "Leaked processes": leaked_processes(cluster),
            "Leaked files": leaked_files(cluster),
            "Leaked Redis keys": leaked_keys(cluster),
            "Roles that exited": audit.exited_roles(cluster),
        }
        endings = Counter[str](job.status for job in letsdj.jobs.values())
        seconds = time.monotonic() - started_at
        return Result(findings, endings, len(rounds), seconds, memory, cluster.log)


def _play_round(cluster: Home, round_: Round, fault: Fault, file_ids: dict[str, str]) -> list[Job]:
    letsdj = cluster.letsdj
    jobs: list[Job] = []
    guests = sched.scheduler()

    def ask(wish: Wish) -> None:
        subject = file_ids.get(wish.subject, wish.subject)
        if wish.kind == "fetch":
            job = letsdj.fetch(subject, wish.position)
        else:
            job = letsdj.search(subject) if wish.kind == "search" else letsdj.preview(subject)
        jobs.append(job)
        if wish.cancel_seconds is not None:
            guests.enter(wish.cancel_seconds, 0, letsdj.cancel, (job,))

    seconds = 0.0
    for wish in round_.wishes:
        seconds += wish.pause_seconds
        guests.enter(seconds, 0, ask, (wish,))
    with ThreadPoolExecutor(2) as background:
        asking = [background.submit(guests.run)]
        if round_.lines:
            asking.append(background.submit(cluster.add_list, round_.lines))
        time.sleep(round_.fault_seconds)
        fault.strike()
        for each in asking:
            each.result()
    with suppress(TimeoutError):
        wait_until(lambda: all(job.ended_at for job in jobs), seconds=_ROUND_SECONDS)
    return jobs


def _has_settled(cluster: Home) -> bool:
    checks = (audit.lost_lines, audit.stale_songs, leaked_keys, leaked_files, leaked_processes)
    return not any(check(cluster) for check in checks)
