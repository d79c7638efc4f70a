"""The rules that bind a provider, as pure functions from what it sent to what it broke."""

import ipaddress
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from sandbox.letsdj.jobs import Job, Json, Report, is_number

PHASES = ("starting", "downloading", "converting", "verifying", "finalizing")
MAX_JOBS = 20
MAX_RESULTS = 50
ANNOUNCED = ("baseUrl", "consoleUrl", "mediaToken", "capabilities", "limits")
# Requests are timed as they arrive, which is never quite when they were sent.
JITTER_SECONDS = 0.1
# Reports may be on their way when the provider hears of a cancel.
CANCEL_GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class Violation:
    rule: str
    detail: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.detail}"


@dataclass(frozen=True)
class Pace:
    report_seconds: float
    silence_seconds: float


@dataclass(frozen=True)
class Excuse:
    """A period in which the provider may be unable to speak or to hear."""

    start: float
    end: float = math.inf


def check_job(
    job: Job, pace: Pace, excuses: Sequence[Excuse], outages: Sequence[Excuse], now: float
) -> list[Violation]:
    working = [report for report in job.reports if not report.is_outcome]
    found = [
        *_spacing(working, pace.report_seconds),
        *_silence(job, pace.silence_seconds, excuses, now),
        *_phases(working),
        *_percents(working),
        *_outcome(job),
        *_after_cancel(job, excuses, outages),
    ]
    return [Violation(each.rule, f"{job}: {each.detail}") for each in found]


def check_sync(
    body: Json, previous: Json | None, token: str, *, allow_replacement: bool, allow_changes: bool
) -> Iterator[Violation]:
    if body.get("final") is not False and not allow_replacement:
        yield Violation("replacement", "a sync without `final: false` removes the rest of the library")
    for name in ("baseUrl", "consoleUrl") if "consoleUrl" in body else ("baseUrl",):
        if not _is_trusted(body.get(name)):
            yield Violation("insecure address", f"{name} is neither HTTPS nor on loopback")
    console = unquote(str(body.get("consoleUrl", "")))
    if "@" in console.partition("//")[2].partition("/")[0] or any(
        secret and str(secret) in console for secret in (token, body.get("mediaToken"))
    ):
        yield Violation("secret in link", "consoleUrl carries a token or a password")
    if previous is not None and not allow_changes:
        for name in ANNOUNCED:
            if body.get(name) != previous.get(name):
                yield Violation("announcement changed", f"{name} differs from the last sync's")


def check_max(asked: str | None) -> Iterator[Violation]:
    if asked is not None and not (asked.isdecimal() and 1 <= int(asked) <= MAX_JOBS):
        yield Violation("max out of range", f"a poll asked for {asked!r} jobs")


def check_state(body: object) -> Iterator[Violation]:
    if not isinstance(body, dict) or body.get("state") not in ("working", "done", "failed"):
        yield Violation("bad state", f"a report said {body!r:.200}")


def check_retry_after(not_before: float, now: float) -> Iterator[Violation]:
    if now < not_before - JITTER_SECONDS:
        yield Violation("Retry-After ignored", f"a request came {not_before - now:.1f} s early")


def unexcused_seconds(start: float, end: float, excuses: Sequence[Excuse]) -> float:
    total = 0.0
    for excuse in sorted(excuses, key=lambda excuse: excuse.start):
        total += max(0.0, min(excuse.start, end) - start)
        start = max(start, excuse.end)
    return total + max(0.0, end - start)


def _is_excused(moment: float, excuses: Sequence[Excuse]) -> bool:
    return any(excuse.start <= moment <= excuse.end for excuse in excuses)


def _spacing(working: list[Report], seconds: float) -> Iterator[Violation]:
    for earlier, later in pairwise(working):
        if later.at - earlier.at < seconds - min(JITTER_SECONDS, seconds / 4):
            yield Violation("too frequent", f"working reports came {later.at - earlier.at:.2f} s apart")


def _silence(job: Job, seconds: float, excuses: Sequence[Excuse], now: float) -> Iterator[Violation]:
    if job.payload["id"] != job.id:
        return  # Handed out without a usable id, so nobody can report on it.
    end = now if job.ended_at is None else job.ended_at
    reported_at = {report.at for report in job.reports}
    for start, stop in pairwise(sorted(at for at in (*job.handed_out_at, *reported_at, end) if at <= end)):
        handout_was_lost = start not in reported_at and stop not in reported_at and _is_excused(start, excuses)
        if not handout_was_lost and unexcused_seconds(start, stop, excuses) > seconds:
            yield Violation("silence", f"no report for {stop - start:.1f} s")


def _phases(working: list[Report]) -> Iterator[Violation]:
    reached, has_retried = 0, False
    for phase in (report.body["phase"] for report in working if "phase" in report.body):
        if phase == "retrying":
            reached, has_retried = 0, True
        elif phase not in PHASES:
            yield Violation("unknown phase", repr(phase))
        elif phase == "starting" and has_retried:
            yield Violation("starting after retrying", "only downloading or a later phase may follow a retry")
        elif PHASES.index(phase) < reached:
            yield Violation("phase backwards", f"{phase} came after {PHASES[reached]}")
        else:
            reached = PHASES.index(phase)


def _percents(working: list[Report]) -> Iterator[Violation]:
    phase, highest = None, 0.0
    for body in (report.body for report in working):
        if body.get("phase", phase) != phase or body.get("phase") == "retrying":
            phase, highest = body["phase"], 0.0
        if "percent" not in body:
            continue
        percent = body["percent"]
        if not is_number(percent) or not 0 <= percent <= 100:
            yield Violation("percent out of range", repr(percent))
        elif percent < highest:
            yield Violation("percent fell", f"from {highest:g} to {percent:g} while {phase}")
        else:
            highest = percent


def _outcome(job: Job) -> Iterator[Violation]:
    index = next((index for index, report in enumerate(job.reports) if report.is_outcome), None)
    if index is None:
        return
    outcome, *later = job.reports[index:]
    for report in later:
        yield Violation("report after outcome", f"{report.body!r:.200} came after {outcome.body['state']}")
    if outcome.body["state"] == "failed":
        if not _is_text(outcome.body.get("error")):
            yield Violation("no reason", "it failed without saying what happened")
    elif job.kind == "fetch" and not outcome.track_was_synced:
        yield Violation("done before sync", "its track was not in the library")
    elif job.kind == "search":
        yield from _results(outcome.body.get("results"))


def _results(results: object) -> Iterator[Violation]:
    if not isinstance(results, list):
        yield Violation("bad result", "it finished without a list of results")
        return
    if len(results) > MAX_RESULTS:
        yield Violation("too many results", f"it gave {len(results)}")
    for result in results:
        if not is_choosable(result):
            yield Violation("bad result", f"{result!r:.200} lacks an externalId or a title")


def _after_cancel(job: Job, excuses: Sequence[Excuse], outages: Sequence[Excuse]) -> Iterator[Violation]:
    """In an outage, the part that hears a cancel can't tell the part that works. That one learns it by reporting."""
    tellings = [at for at in job.told_at if not _is_excused(at, excuses)]
    last_at = job.reports[-1].at if job.reports else -math.inf
    for told_at, allowed in zip(tellings, ([*excuses, *outages], excuses), strict=False):
        if unexcused_seconds(told_at, last_at, allowed) > CANCEL_GRACE_SECONDS:
            yield Violation("cancel ignored", f"still reporting {last_at - told_at:.1f} s after being told to stop")
            return


def is_choosable(song: object) -> bool:
    return isinstance(song, dict) and _is_text(song.get("externalId")) and _is_text(song.get("title"))


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_trusted(address: object) -> bool:
    try:
        url = urlsplit(str(address))
        if url.scheme == "http":
            return url.hostname == "localhost" or ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        return False
    return url.scheme == "https" and bool(url.hostname)
