"""What many tests share."""

import json
import os
import shutil
import subprocess
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import psutil
from typer.testing import CliRunner

from roadie.base.connection import redis_time
from roadie.board.board import Board
from roadie.board.recent import Pace
from roadie.board.records import Holder
from roadie.cli import app
from roadie.host.processes import command
from roadie.host.supervisor import FORKS
from roadie.model.purposes import Pool
from roadie.monitoring.health import FORUM_STATUS, ForumStatus
from roadie.settings.groups import Timings, WorkerSettings, load
from roadie.settings.types import is_loopback
from sandbox.cluster import QUICK_SETTINGS, Cluster, quick_letsdj, wait_until
from sandbox.installation import NOWHERE, Installation
from sandbox.youtube import YouTube
from tests.forked import Forked
from workers.pool.slots import Slots
from workers.runner.messages import BRAKE, Gate, Toolbox

CHECKOUT = Path(__file__).parents[1]
DONE = {"state": "done"}
SONG_SECONDS = 10
PATIENCE = 60

# Measuring is one of a fetch's three ffmpegs, so a cluster leaves it out unless its tests are about songs' sound.
UNLEVELLED = {"ROADIE_EVEN_LOUDNESS": "false"}
LEVELLED = {"ROADIE_EVEN_LOUDNESS": "true"}

# Every other host fails to resolve, the browser's own background requests included.
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1 , EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--autoplay-policy=no-user-gesture-required",
]


def run_here(installation, *arguments, typed="", **variables):
    """Run one of the owner's commands in this process, which spares Python's start."""
    environment = NOWHERE | installation.environment | {"COLUMNS": "200"} | variables
    with (
        mock.patch.dict(os.environ, clear=True),
        # The command would leave the log writing to a stream that the runner has closed.
        mock.patch("roadie.base.logs.configure"),
    ):
        return CliRunner().invoke(app, arguments, input=typed, env=environment, catch_exceptions=False)


class QuickInstallation(Installation):
    def init(self):
        assert is_loopback(urlsplit(self.base_url).hostname), "The poller would really ask this address for a song."
        with chdir(self.folder):
            result = run_here(self, "init")
        assert result.exit_code == 0, result.output


class QuickCluster(QuickInstallation, Cluster):
    def command(self, *arguments):
        """What `roadie` would load itself only to become. The Procfile's test starts these roles the long way."""
        match arguments:
            case ["poller"]:
                return command("poller")
            case ["forum"]:
                return command("poller.forum")
            case ["serve"]:
                return command("mediaserver")
            case ["worker", kind]:
                return command("workers", kind)
        return super().command(*arguments)

    def role(self, *arguments, prefix=(), **settings):
        words = self.command(*arguments)
        if prefix or not FORKS or words == super().command(*arguments):
            return super().role(*arguments, prefix=prefix, **settings)
        self.processes.append(role := Forked(words, self.folder, self.environment | settings, self.log_file))
        with suppress(ProcessLookupError):  # It has ended already.
            wait_until(lambda: os.getpgid(role.pid) == role.pid, "its process group")
        return role


def quick_youtube(host="127.0.0.1", song_seconds=SONG_SECONDS):
    return YouTube(host, mbit=400, latency=0.01, song_seconds=song_seconds)


@contextmanager
def quick_cluster(song_seconds=SONG_SECONDS, **settings):
    """Redis, the library and stand-ins of their own, for a module's tests to share. No role runs yet."""
    with (
        quick_letsdj() as letsdj,
        quick_youtube(song_seconds=song_seconds) as youtube,
        QuickCluster(letsdj, youtube, QUICK_SETTINGS | UNLEVELLED | settings) as cluster,
    ):
        yield cluster


@contextmanager
def leaving_no_trace(cluster):
    """A test's turn on a shared cluster. It answers for the rules broken in it, and its open jobs are cancelled."""
    letsdj, board, log_length = cluster.letsdj, Board(cluster.redis, Timings()), len(cluster.log)
    pace = Pace(cluster.redis, "youtube")
    jobs_before, broken_before = len(letsdj.jobs), letsdj.violations
    try:
        yield
    finally:
        try:
            for job in letsdj.pending:
                letsdj.cancel(job)
            if any(job.is_abandoned for job in list(letsdj.jobs.values())[jobs_before:]):
                # One may be on its way to the board, and is surely there by the poll after next.
                polls = len(letsdj.polls)
                wait_until(lambda: len(letsdj.polls) > polls + 1, "two more polls")
            wait_until(lambda: not board.overview().works and not pace.paused_seconds(), "the board to rest")
            wait_until(lambda: not any((cluster.data_dir / "scratch").iterdir()), "the scratch folder to empty")
        finally:
            print(cluster.log[log_length:])
    assert [it for it in letsdj.violations if it not in broken_before] == []
    assert "Traceback" not in cluster.log[log_length:]


def take(board, pool=Pool.FETCH, host="test"):
    """A lease, for the pool's only process on that host. The host's name is also its holder's id."""
    return board.take(pool, Holder(host, f"{pool}@{host}", host))


@contextmanager
def slot_here(services, pool):
    """A worker with one slot, in this process and without Celery."""
    with closing(Slots([pool], 1, load(WorkerSettings), services, parent=None)) as slots:
        try:
            yield slots
        finally:
            slots.stop()


def toolbox(ytdlp_args="", tell=lambda news: None):
    """For calling a runner's functions in this process."""
    return Toolbox(ytdlp_args, tell, stall_seconds=10)


def apply_brake():
    BRAKE.follow(Gate(is_open=False))


def release_brake():
    BRAKE.follow(Gate(is_open=True))


def write_forum_status(redis, state, detail, cursor):
    FORUM_STATUS.write(redis, ForumStatus(state, detail, redis_time(redis), cursor))


def write_cookies(path, account, expires=0):
    lines = [f".youtube.com\tTRUE\t/\tTRUE\t{expires}\t{name}\t{account}" for name in ("LOGIN_INFO", "SAPISID")]
    path.write_text("\n".join(["# Netscape HTTP Cookie File", *lines, ""]))
    return path


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stopped_children():
    with suppress(psutil.NoSuchProcess):
        return [it for it in psutil.Process().children() if it.status() == psutil.STATUS_STOPPED]
    return []


def chromium_path():
    """Playwright's own build can't play H.264."""
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    names.append("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
    found = next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", names[0]), *names])), None)
    assert found, "Install Chromium, or set CHROMIUM to its path."
    return found


def probe(source):
    """ffprobe's streams, by "video" and "audio"."""
    output = subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", source])
    return {stream["codec_type"]: stream for stream in json.loads(output)["streams"]}


def open_console(page, address, password):
    page.goto(f"{address}/console")
    page.get_by_label("Console password").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{address}/console/")
