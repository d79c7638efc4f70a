"""What every measurement shares."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
import requests

from sandbox.demo import Stack
from sandbox.letsdj import LetsDj
from sandbox.letsdj.jobs import Job
from sandbox.youtube import YouTube

RUNS = 5
# For every runner to load yt-dlp, which a real party has long since waited for.
_WARM_UP_SECONDS = 6
_PREVIEW_SECONDS = 30


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    def __str__(self) -> str:
        target = verdict = ""
        if self.at_most is not None:
            target, verdict = f"≤ {self.at_most:g}", "met" if self.value <= self.at_most else "MISSED"
        if self.at_least is not None:
            target, verdict = f"≥ {self.at_least:g}", "met" if self.value >= self.at_least else "MISSED"
        return f"{self.name:<36}{self.value:>8.3g} {self.unit:<10}{target:<8}{verdict:<8}{self.detail}"


def ratio(name: str, ours: float, theirs: float, of: str, at_most: float | None = None) -> Row:
    return Row(name, ours / theirs, f"× {of}", at_most, detail=f"{ours:.3g} s against {theirs:.3g} s")


def new_id() -> str:
    return secrets.token_urlsafe(8)


def seconds(job: Job, since: float | None = None) -> float:
    """From the claim until `done` arrives at lets.dj."""
    outcome = job.wait(300)
    if outcome["state"] != "done" or job.claimed_at is None or job.ended_at is None:
        raise RuntimeError(f"{job} ended as {outcome}")
    return job.ended_at - (since or job.claimed_at)


def heard_out(stack: Stack, name: str, previewed: str, cold: str) -> Row:
    """Compares two songs that are alike, of which a guest first hears one's whole preview."""
    unheard = seconds(stack.letsdj.fetch(cold))
    seconds(stack.letsdj.preview(previewed))
    time.sleep(_PREVIEW_SECONDS)
    return ratio(f"{name}, after its preview", seconds(stack.letsdj.fetch(previewed)), unheard, "cold", 0.1)


def memory(stack: Stack) -> int:
    """Of all its processes, with shared pages counted once."""
    total, up = 0, psutil.Process(stack.pid)
    for process in (up, *up.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def submit(browser: requests.Session, stack: Stack, page: str, **fields: str) -> requests.Response:
    """A form in the console."""
    address = f"{stack.base_url}/console/{page}"
    token = re.findall(r'name="csrf" value="([^"]+)"', browser.get(address).text)[0]
    return browser.post(address, {"csrf": token, **fields})


@contextmanager
def party(youtube: YouTube, settings: Mapping[str, str] | None = None, *, prefetches: bool = False) -> Iterator[Stack]:
    """`roadie up` with its default settings, but for prefetches, which would slow whatever is timed next."""
    settings = ({} if prefetches else {"ROADIE_PREFETCH_MB_PER_HOUR": "0"}) | dict(settings or {})
    with LetsDj() as letsdj, Stack(letsdj, youtube, settings) as stack:
        time.sleep(_WARM_UP_SECONDS)
        yield stack
        if letsdj.violations:
            raise RuntimeError(f"Rules were broken: {letsdj.violations}")
