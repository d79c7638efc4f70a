"""A scripted party, played without a browser."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable

import requests

from sandbox.cluster import wait_until
from sandbox.letsdj import Job, LetsDj
from sandbox.letsdj.rules import CANCEL_GRACE_SECONDS
from sandbox.youtube import catalogue

SONG = catalogue.song("Mai Lan", "Diễm Xưa")
UNSUNG = catalogue.song("Ilse Varga", "Winter Kitchen")
JOB_SECONDS = 90
ORIGIN = "https://party.example"
# Longer than the grace, so that a provider that works on is caught reporting.
WATCH_SECONDS = 2 * CANCEL_GRACE_SECONDS


class CheckFailed(Exception):
    """The provider did something other than what the party needs."""


class ScriptedParty:
    """Each step builds on those before it, and returns what it saw."""

    def __init__(self, letsdj: LetsDj) -> None:
        self.letsdj = letsdj
        self.song_id = ""

    def play(self) -> bool:
        """Print a line for each step, up to the first that goes wrong."""
        steps: dict[str, Callable[[], str]] = {
            "search": self.search,
            "empty search": self.empty_search,
            "preview": self.preview,
            "fetch": self.fetch,
            "no karaoke version": self.made_version,
            "ranges and CORS": self.ranges,
            "wrong token": self.wrong_token,
            "private video": self.private_video,
            "cancel": self.cancel,
            "protocol": self.protocol,
        }
        for name, step in steps.items():
            try:
                print(f"ok      {name}: {step()}", flush=True)
            except (CheckFailed, TimeoutError, requests.RequestException) as error:
                print(f"FAILED  {name}: {error}", flush=True)
                return False
        return True

    def search(self) -> str:
        songs = self.letsdj.candidates(_done(self.letsdj.search(SONG.request)))
        _expect(bool(songs) and songs[0]["externalId"] in SONG.ids, f"{SONG.request} is not first in {songs!r:.200}")
        self.song_id = songs[0]["externalId"]
        return f"{len(songs)} results, with {songs[0]['title']!r} first"

    def empty_search(self) -> str:
        results = _done(self.letsdj.search("nothing at all")).wait(0).get("results")
        _expect(results == [], f"it gave {results!r:.200}")
        return "done, with no results"

    def preview(self) -> str:
        _done(self.letsdj.preview(self.song_id))
        seen = _probe(self.letsdj.media_url(self.song_id, preview=True))
        _expect(self.song_id not in self.letsdj.tracks, "it was synced as a track")
        status = _get(self.letsdj.media_url(self.song_id)).status_code
        _expect(status == 404, f"the song, not yet fetched, answered {status}")
        return f"{seen}, not synced"

    def fetch(self) -> str:
        _done(self.letsdj.fetch(self.song_id))
        _expect(self.song_id in self.letsdj.tracks, "it was not synced")
        return f"{_probe(self.letsdj.media_url(self.song_id))}, synced"

    def made_version(self) -> str:
        def first_result() -> str:
            return str(self.letsdj.candidates(_done(self.letsdj.search(UNSUNG.request)))[0]["externalId"])

        # The voice worker is the last to start, since it tries its model first.
        wait_until(lambda: first_result().startswith("voice."), "a made version to be offered", JOB_SECONDS)
        _done(self.letsdj.preview(made := first_result()))
        return f"{_probe(self.letsdj.media_url(made, preview=True))}, previewed without its singer"

    def ranges(self) -> str:
        url = self.letsdj.media_url(self.song_id)
        whole = _get(url).content
        for asked, expected in (("100-199", whole[100:200]), ("-100", whole[-100:])):
            answer = _get(url, Range=f"bytes={asked}")
            _expect(answer.status_code == 206, f"bytes={asked} answered {answer.status_code}")
            _expect(answer.content == expected, f"bytes={asked} gave the wrong bytes")
            exposed = answer.headers.get("Access-Control-Expose-Headers", "")
            _expect("content-range" in exposed.lower(), "Content-Range is hidden from other origins")
        return "a page on another origin can seek"

    def wrong_token(self) -> str:
        status = _get(self.letsdj.media_url(self.song_id).replace("?t=", "?t=wrong")).status_code
        _expect(status == 403, f"it answered {status}")
        return "403"

    def private_video(self) -> str:
        outcome = self.letsdj.fetch("private____").wait(JOB_SECONDS)
        _expect(outcome["state"] == "failed" and "private" in str(outcome.get("error")).lower(), f"it said {outcome}")
        return f"failed with {outcome['error']!r}"

    def cancel(self) -> str:
        job = self.letsdj.fetch("crawling___")
        _wait_until(lambda: "downloading" in job.phases, job, "never started downloading")
        self.letsdj.cancel(job)
        _wait_until(lambda: bool(job.told_at), job, "was cancelled, but the provider never asked")
        time.sleep(WATCH_SECONDS)
        _expect(job.reports[-1].at <= job.told_at[0] + CANCEL_GRACE_SECONDS, "the download went on")
        _expect("crawling___" not in self.letsdj.tracks, "the song was synced")
        return "stopped in mid-download"

    def protocol(self) -> str:
        violations = self.letsdj.violations
        _expect(not violations, "; ".join(map(str, violations)))
        return f"no rule broken in {len(self.letsdj.jobs)} jobs"


def _expect(is_right: bool, otherwise: str) -> None:
    if not is_right:
        raise CheckFailed(otherwise)


def _done(job: Job) -> Job:
    outcome = job.wait(JOB_SECONDS)
    _expect(outcome["state"] == "done", f"{job} failed: {outcome.get('error')}")
    return job


def _wait_until(condition: Callable[[], bool], job: Job, otherwise: str) -> None:
    deadline = time.monotonic() + JOB_SECONDS
    while not condition():
        _expect(job.outcome is None, f"{job} ended early: {job.outcome}")
        _expect(time.monotonic() < deadline, f"{job} {otherwise}")
        time.sleep(0.05)


def _get(url: str, **headers: str) -> requests.Response:
    """Ask as a page on another origin does: without CORS, it can't read the answer."""
    with requests.Session() as session:
        session.trust_env = False
        answer = session.get(url, headers={"Origin": ORIGIN, **headers}, timeout=JOB_SECONDS)
    allowed = answer.headers.get("Access-Control-Allow-Origin")
    _expect(allowed in ("*", ORIGIN), f"an answer with status {answer.status_code} lacks CORS")
    return answer


def _probe(url: str) -> str:
    answer = _get(url)
    _expect(answer.status_code == 200, f"the media server answered {answer.status_code}")
    with tempfile.NamedTemporaryFile() as file:
        file.write(answer.content)
        file.flush()
        command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", file.name]
        probe = subprocess.run(command, capture_output=True, text=True)
    _expect(probe.returncode == 0, f"ffprobe can't read it: {probe.stderr.strip()}")
    found = json.loads(probe.stdout)
    codecs = sorted(stream["codec_name"] for stream in found["streams"])
    _expect(codecs == ["aac", "h264"], f"it holds {codecs}")
    return f"{float(found['format']['duration']):.0f} s of H.264 + AAC in {len(answer.content) / 1e6:.1f} MB"
