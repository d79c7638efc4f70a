"""A worker's answer to `roadie doctor`. It has a thread and a runner of its own, so no job waits for it."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import date
from pathlib import Path

from redis import RedisError

from roadie.base.files import MEGABYTE, read_fresh, write_atomically
from roadie.base.logs import redact
from roadie.model.failures import NEW_COOKIES, POLICIES, Cause, Failure
from roadie.model.jobs import Kind
from roadie.monitoring.checkups import TEST_CLIP_ID, Answer, Checkup, Checkups, Finding, require_writable
from roadie.services import Services
from roadie.settings.groups import WorkerSettings
from workers.media.sample import SAMPLE_SECONDS, make_sample
from workers.pipelines.preview import CLIP_HEIGHT
from workers.runner.handle import Runner
from workers.sources.youtube import questions as youtube
from workers.sources.youtube.clip import Window, make_clip
from workers.sources.youtube.cookies import SignIn
from workers.sources.youtube.lookups import pass_on_warnings
from workers.sources.youtube.streams import choose
from workers.sources.youtube.videos import Video

_OLD_AFTER_DAYS = 60
_SEARCH_TERM = "karaoke"
# One video may be blocked, or its address refused, while YouTube as a whole works.
_VIDEOS_TRIED = 3
_LONGEST_AD_SECONDS = 30
_COOKIES: dict[SignIn, Finding] = {
    "signed in": Finding("ok", "The cookies hold a YouTube account, and have not expired."),
    "signed out": Finding("warn", "The cookies hold no YouTube account.", NEW_COOKIES),
    "expired": Finding("fail", "The cookies have expired.", NEW_COOKIES),
    "revoked": Finding("fail", "YouTube has signed the cookies out.", NEW_COOKIES),
}


def answer_any_checkup(services: Services, settings: WorkerSettings, kind: Kind, worker: str) -> None:
    checkups = Checkups(services.redis)

    def answer(checkup: Checkup) -> None:
        with suppress(RedisError):  # The doctor then says that this worker didn't answer.
            checkups.answer(checkup, worker, _Examination(services, settings, kind, checkup).run())

    if checkup := checkups.take(worker):
        threading.Thread(target=answer, args=[checkup], daemon=True).start()


def judge_ytdlp(version: str, today: date) -> Finding:
    """yt-dlp's versions are dates. Age only warns, as there may be nothing newer."""
    year, month, day = map(int, version.split(".")[:3])
    days = (today - date(year, month, day)).days
    if days > _OLD_AFTER_DAYS:
        return Finding("warn", f"yt-dlp {version} is {days} days old.", "Run `roadie upgrade` on that machine.")
    return Finding("ok", f"yt-dlp {version} is recent.")


class _Examination:
    def __init__(self, services: Services, settings: WorkerSettings, kind: Kind, checkup: Checkup) -> None:
        self._services = services
        self._settings = settings
        self._checkup = checkup
        self._handles_media = kind is not Kind.SEARCH
        self._runner = Runner(settings.ytdlp_args, services.timings.stall_seconds, services.machine.state_dir)
        self._sample: bytes | None = None
        self._published_clip = False

    def run(self) -> Answer:
        deadline = threading.Timer(self._checkup.seconds, self._runner.interrupt)
        deadline.daemon = True
        findings: list[Finding] = []
        try:
            with closing(self._runner), tempfile.TemporaryDirectory(prefix="roadie-checkup-") as folder:
                self._runner.refresh()
                deadline.start()
                findings.extend(self._examine(Path(folder)))
        except Failure as failure:
            findings.append(Finding("fail", f"yt-dlp can't start: {failure}", "Check ROADIE_YTDLP_ARGS and the log."))
        except OSError as error:
            findings.append(Finding("fail", f"The checkup broke off: {error}", "Check the worker's memory and TMPDIR."))
        finally:
            deadline.cancel()
        return Answer(tuple(Finding(it.verdict, redact(it.text), it.fix) for it in findings), self._published_clip)

    def _examine(self, folder: Path) -> Iterator[Finding]:
        version, js_runtime = self._runner.call(youtube.describe_tools)
        yield judge_ytdlp(version, date.today())
        if js_runtime:
            yield Finding("ok", f"The JavaScript runtime is {js_runtime}.")
        else:
            fix = "Install deno there, or name another runtime with --js-runtimes in ROADIE_YTDLP_ARGS."
            yield Finding("fail", "yt-dlp finds no JavaScript runtime, so YouTube will refuse most videos.", fix)
        if self._handles_media:
            yield self._check_ffmpeg(folder)
            yield self._check_storage()
        if self._checkup.asks_youtube:
            yield from self._check_youtube(folder)
        yield from self._check_extras()

    def _check_extras(self) -> Iterator[Finding]:
        """Last, since only a request shows that YouTube has signed the cookies out."""
        self._runner.refresh()
        sign_in, plugins = self._runner.call(youtube.describe_extras)
        if sign_in:
            yield _COOKIES[sign_in]
        if plugins:
            yield Finding("ok", f"yt-dlp has loaded these plugins: {', '.join(plugins)}.")
        pass_on_warnings(self._runner, self._services)

    def _check_ffmpeg(self, folder: Path) -> Finding:
        try:
            clip = self._runner.call(make_sample, folder)
        except Failure as failure:
            fix = "Install ffmpeg and ffprobe there, in a build that has libx264 and aac."
            return Finding("fail", f"ffmpeg can't make a clip: {failure.detail.strip() or failure.message}", fix)
        self._sample = clip.read_bytes()
        return Finding("ok", "ffmpeg encodes H.264 and AAC.")

    def _check_storage(self) -> Finding:
        storage = self._services.storage
        try:
            require_writable(storage)
            if not self._sees_nonce():
                fix = "Mount the same folder as ROADIE_DATA_DIR on every machine."
                return Finding("fail", f"{storage.root} is not the storage that the doctor sees.", fix)
            if self._sample:
                write_atomically(self._services.previews.path(TEST_CLIP_ID), self._sample, drafts=storage.scratch)
                self._published_clip = True
        except Failure as failure:
            return Finding.of_failure(failure)
        except OSError as error:
            return Finding.of_failure(Failure.of_disk(error))
        if not self._checkup.nonce_name:
            return Finding("ok", "It writes to its storage, which the doctor could not compare with its own.")
        return Finding("ok", "It sees the same storage, and writes to it.")

    def _sees_nonce(self) -> bool:
        """The marker wouldn't do: a copy of the library has the same one."""
        if not (name := self._checkup.nonce_name):
            return True
        with suppress(FileNotFoundError):
            return read_fresh(self._services.storage.root / name) == self._checkup.id.encode()
        return False

    def _check_youtube(self, folder: Path) -> Iterator[Finding]:
        try:
            videos = self._runner.call(youtube.search, _SEARCH_TERM, _VIDEOS_TRIED, self._settings.max_song_seconds)
            if not videos:
                raise Failure(Cause.EXTRACTOR, detail=f"a search for {_SEARCH_TERM!r} found nothing")
            yield Finding("ok", "A search on YouTube works.")
            if self._handles_media:
                self._download_any(videos, folder)
                yield Finding("ok", "A download from YouTube works.")
        except Failure as failure:
            # "Choose another video" is no help when none of them works.
            cause = failure.cause if failure.policy.tries > 1 else Cause.EXTRACTOR
            yield Finding("fail", str(failure), POLICIES[cause].remedy)

    def _download_any(self, videos: list[Video], folder: Path) -> None:
        for video in videos:
            try:
                self._download(video.id, Path(tempfile.mkdtemp(dir=folder)))
                return
            except Failure as failure:
                if video is videos[-1] or failure.policy.pauses_speculation or failure.cause is Cause.CRASHED:
                    raise
                self._runner.refresh()

    def _download(self, video_id: str, folder: Path) -> None:
        choice = choose(self._runner.call(youtube.extract, video_id).streams, CLIP_HEIGHT)
        time.sleep(max(0, min(choice.available_at - time.time(), _LONGEST_AD_SECONDS)))
        self._runner.call(make_clip, choice, Window(0, SAMPLE_SECONDS), folder, self._settings.max_song_mb * MEGABYTE)
