"""A cluster under test: holds a fetch in a phase, and checks that a fault left nothing wrong."""

import os
import shutil
from contextlib import contextmanager, suppress

import requests

from sandbox.cluster import wait_until
from sandbox.leaks import leaked_files, leaked_keys, leaked_processes
from tests.support import PATIENCE

PICTURE_ITAG = 136

# The real program, which waits to work on a song's file for as long as the cluster's folder has a flag.
_PAUSABLE = """#!/bin/sh
case "$*" in *song.mp4* | *pipe:0*) while [ -e hold-{name} ]; do sleep 0.1; done;; esac
exec {real} "$@"
"""


def pausable_tools(folder):
    """A PATH whose ffmpeg and ffprobe can be held up."""
    folder.mkdir()
    for name in ("ffmpeg", "ffprobe"):
        (folder / name).write_text(_PAUSABLE.format(name=name, real=shutil.which(name)))
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def song(name):
    return name.ljust(11, "0")[:11]


def wait_for_reports(job, count):
    """So many more than it has had."""
    wanted = len(job.reports) + count
    wait_until(lambda: len(job.reports) >= wanted, f"{count} more reports on {job}")


class Rig:
    def __init__(self, cluster, youtube, board):
        self.cluster, self.letsdj, self.youtube, self.board = cluster, cluster.letsdj, youtube, board

    @contextmanager
    def held_in(self, phase):
        """No fetch gets past this phase until the block ends."""
        match phase:
            case "starting":
                hold = self._youtube_at(latency=1)
            case "downloading":
                hold = self._youtube_at(mbit=0.8)
            case "converting":
                hold = self._flag("hold-ffmpeg")
            case "verifying":
                hold = self._flag("hold-ffprobe")
            case "finalizing":
                hold = self.letsdj.faults.holding_syncs()
        with hold:
            yield

    def fetch_until(self, phase, name):
        job = self.letsdj.fetch(song(name))
        wait_until(lambda: phase in job.phases, f"{job} to be {phase}")
        return job

    def work_of(self, job):
        return next((work for work in self.board.overview().works if job.id in work.job_ids), None)

    def wait_for_work(self, job, state):
        return wait_until(lambda: (work := self.work_of(job)) and work.state == state and work, f"{job} to be {state}")

    def wait_for_log(self, text):
        wait_until(lambda: text in self.cluster.log, f"the log to say {text!r}")

    def downloads(self, job):
        return self.youtube.downloads[job.payload["externalId"], PICTURE_ITAG]

    def stored(self):
        return sorted((self.cluster.data_dir / "library").glob("*.mp4"))

    def play(self, job):
        return requests.get(self.letsdj.media_url(job.payload["externalId"]), timeout=PATIENCE)

    def assert_sound(self, *, answers_were_lost=False):
        """Every job had one outcome or was cancelled, no rule was broken, and nothing is left behind."""
        wait_until(lambda: not self.letsdj.pending, "every job to end", PATIENCE)
        with suppress(TimeoutError):
            wait_until(lambda: not self._leaks(), seconds=20)
        assert self._leaks() == []
        assert self.letsdj.violations == []
        for job in self.letsdj.jobs.values():
            outcomes = sum(report.is_outcome for report in job.reports)
            assert (job.status, outcomes) in [("done", 1), ("failed", 1), ("cancelled", 0)], str(job)
        assert answers_were_lost or self.letsdj.repeats == 0
        assert "unexpected error" not in self.cluster.log
        assert "raised unexpected" not in self.cluster.log
        assert "DeprecationWarning" not in self.cluster.log

    def _leaks(self):
        return leaked_keys(self.cluster) or leaked_files(self.cluster) or leaked_processes(self.cluster)

    @contextmanager
    def _youtube_at(self, **speeds):
        usual = {name: getattr(self.youtube, name) for name in speeds}
        vars(self.youtube).update(speeds)
        try:
            yield
        finally:
            vars(self.youtube).update(usual)

    @contextmanager
    def _flag(self, name):
        (self.cluster.folder / name).touch()
        try:
            yield
        finally:
            (self.cluster.folder / name).unlink()
