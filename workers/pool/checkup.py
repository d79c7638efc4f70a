"""A worker's answer to `roadie doctor`. It has a thread and a runner of its own, so no job waits for it."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import date
from pathlib import Path

from redis import RedisError

from roadie.base.files import MEGABYTE, delete_even_if_open, read_fresh, write_atomically
from roadie.model.failures import NEW_COOKIES, POLICIES, Cause, Failure
from roadie.model.purposes import Pool
from roadie.monitoring.troubles import Finding, explain
from roadie.monitoring.workers import TEST_CLIP_ID, Answer, Checkup, Checkups, Worker, release_date
from roadie.services import Services
from roadie.settings.groups import VoiceSettings, WorkerSettings, load
from workers.media.clips import CLIP_HEIGHT, SAMPLE_SECONDS, Window, make_sample
from workers.media.ffmpeg import has_filter
from workers.runner.handle import Runner
from workers.sources.files.folders import without_songs
from workers.sources.youtube import questions
from workers.sources.youtube.clip import make_clip
from workers.sources.youtube.source import pass_on_warnings
from workers.sources.youtube.streams import Video, choose
from workers.sources.youtube.warm import SignIn
from workers.voice.step import describe_speed

_OLD_AFTER_DAYS = 60
_SEARCH_TERM = "karaoke"
# One video may be blocked, or its address refused, while YouTube as a whole works.
_VIDEOS_TRIED = 3
_LONGEST_AD_SECONDS = 30
_TOO_SLOW = "Check that machine's load, disks and connection. If it is always this slow, raise ROADIE_LEASE_SECONDS."
_COOKIES: dict[SignIn, Finding] = {
    "signed in": Finding("ok", "The cookies hold a YouTube account, and have not expired."),
    "signed out": Finding("warn", "The cookies hold no YouTube account.", NEW_COOKIES),
    "expired": Finding("fail", "The cookies have expired.", NEW_COOKIES),
    "revoked": Finding("fail", "YouTube has signed the cookies out.", NEW_COOKIES),
}


def answer_any_checkup(services: Services, settings: WorkerSettings, worker: Worker) -> None:
    checkups = Checkups(services.redis)

    def answer(checkup: Checkup) -> None:
        with suppress(RedisError):  # The doctor then says that this worker didn't answer.
            checkups.answer(checkup, worker.name, _Examination(services, settings, worker.pool, checkup).run())

    if checkup := checkups.take(worker.name):
        threading.Thread(target=answer, args=[checkup], daemon=True).start()


class _Examination:
    def __init__(self, services: Services, settings: WorkerSettings, pool: Pool, checkup: Checkup) -> None:
        self._services = services
        self._settings = settings
        self._checkup = checkup
        self._pool = pool
        self._handles_media = pool is not Pool.SEARCH
        self._runner = Runner(settings.ytdlp_args, services.timings.stall_seconds, services.machine.state_dir)
        self._sample: bytes | None = None
        self._published_clip = False

    def run(self) -> Answer:
        findings: list[Finding] = []
        in_time: list[Finding] = []

        def give_up() -> None:
            """Whatever fails after this does so only because it was interrupted."""
            text = f"The checkup did not end within {self._checkup.seconds} s."
            in_time.extend([*findings, Finding("fail", text, _TOO_SLOW)])
            self._runner.interrupt()

        deadline = threading.Timer(self._checkup.seconds, give_up)
        deadline.daemon = True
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
        said = tuple(Finding(it.verdict, it.in_full, it.fix) for it in in_time or findings)
        return Answer(said, self._published_clip)

    def _examine(self, folder: Path) -> Iterator[Finding]:
        yield from check_tools(self._runner)
        if self._handles_media:
            yield self._check_ffmpeg(folder)
            yield self._check_storage()
            if self._pool is Pool.VOICE:
                yield from self._check_voice()
            elif self._settings.collection or self._services.workers.with_collection():
                yield self._check_collection()
        if self._checkup.asks_youtube:
            yield from check_youtube(self._runner, self._settings, folder if self._handles_media else None)
        yield from check_extras(self._runner)
        pass_on_warnings(self._runner, self._services)

    def _check_ffmpeg(self, folder: Path) -> Finding:
        try:
            clip = self._runner.call(make_sample, folder)
        except Failure as failure:
            fix = "Install ffmpeg and ffprobe there, in a build that has libx264 and aac."
            return Finding("fail", f"ffmpeg can't make a clip: {failure.detail.strip() or failure.message}", fix)
        self._sample = clip.read_bytes()
        if self._settings.collection and not has_filter("subtitles"):
            return Finding("warn", "This ffmpeg can't draw subtitles.", POLICIES[Cause.CANT_DRAW].remedy)
        return Finding("ok", "ffmpeg encodes H.264 and AAC.")

    def _check_storage(self) -> Finding:
        storage = self._services.storage
        try:
            storage.require_writable()
            if not self._sees_nonce():
                fix = "Mount the same folder as ROADIE_DATA_DIR on every machine."
                return Finding("fail", f"{storage.root} is not the storage that the doctor sees.", fix)
            if self._sample:
                delete_even_if_open(clip := self._services.previews.path(TEST_CLIP_ID))
                write_atomically(clip, self._sample, drafts=storage.scratch)
                self._published_clip = True
        except (Failure, OSError) as error:
            return explain(error)
        if not self._checkup.nonce_name:
            return Finding("ok", "It writes to its storage, which the doctor could not compare with its own.")
        return Finding("ok", "It sees the same storage, and writes to it.")

    def _check_voice(self) -> Iterator[Finding]:
        yield Finding("ok", describe_speed())
        if load(VoiceSettings).lyrics_url and not has_filter("subtitles"):
            yield Finding("warn", "This ffmpeg can't draw words.", POLICIES[Cause.CANT_DRAW].remedy)

    def _check_collection(self) -> Finding:
        folders = self._settings.collection
        unseen = self._runner.call(without_songs, folders)
        if folders and not unseen:
            return Finding("ok", "It sees the collection's folders.")
        reason = f"It sees no songs in {', '.join(map(str, unseen))}" if folders else "It has no ROADIE_COLLECTION"
        fix = "Mount the folders there, let Roadie's user read them, and name them in ROADIE_COLLECTION."
        return Finding("warn", f"{reason}, so it leaves those files to other workers.", fix)

    def _sees_nonce(self) -> bool:
        """The marker wouldn't do: a copy of the library has the same one."""
        if not (name := self._checkup.nonce_name):
            return True
        with suppress(FileNotFoundError):
            return read_fresh(self._services.storage.root / name) == self._checkup.id.encode()
        return False


def judge_ytdlp(version: str, today: date) -> Finding:
    """Age only warns, as there may be nothing newer."""
    if (released := release_date(version)) and (days := (today - released.date()).days) > _OLD_AFTER_DAYS:
        return Finding("warn", f"yt-dlp {version} is {days} days old.", "Run `roadie upgrade` on that machine.")
    return Finding("ok", f"yt-dlp {version} is recent.")


def check_tools(runner: Runner) -> Iterator[Finding]:
    version, js_runtime = runner.call(questions.describe_tools)
    yield judge_ytdlp(version, date.today())
    if js_runtime:
        yield Finding("ok", f"The JavaScript runtime is {js_runtime}.")
    else:
        fix = "Install deno there, or name another runtime with --js-runtimes in ROADIE_YTDLP_ARGS."
        yield Finding("fail", "yt-dlp finds no JavaScript runtime, so YouTube will refuse most videos.", fix)


def check_extras(runner: Runner) -> Iterator[Finding]:
    """Last, since only a request shows that YouTube has signed the cookies out."""
    runner.refresh()
    sign_in, plugins = runner.call(questions.describe_extras)
    if sign_in:
        yield _COOKIES[sign_in]
    if plugins:
        yield Finding("ok", f"yt-dlp has loaded these plugins: {', '.join(plugins)}.")


def check_youtube(runner: Runner, settings: WorkerSettings, folder: Path | None) -> Iterator[Finding]:
    """It downloads only if it is given a folder."""
    try:
        if not (videos := runner.call(questions.search, _SEARCH_TERM, _VIDEOS_TRIED, settings.max_song_seconds)):
            raise Failure(Cause.EXTRACTOR, detail=f"a search for {_SEARCH_TERM!r} found nothing")
        yield Finding("ok", "A search on YouTube works.")
        if folder:
            _download_any(runner, videos[:_VIDEOS_TRIED], folder, settings.max_song_mb * MEGABYTE)
            yield Finding("ok", "A download from YouTube works.")
    except Failure as failure:
        # "Choose another video" is no help when none of them works.
        cause = failure.cause if failure.policy.tries > 1 else Cause.EXTRACTOR
        yield Finding("fail", str(failure), POLICIES[cause].remedy)


def _download_any(runner: Runner, videos: list[Video], folder: Path, max_bytes: int) -> None:
    for video in videos:
        try:
            choice = choose(runner.call(questions.extract, video.id).streams, CLIP_HEIGHT)
            time.sleep(max(0, min(choice.available_at - time.time(), _LONGEST_AD_SECONDS)))
            runner.call(make_clip, choice, Window(0, SAMPLE_SECONDS), Path(tempfile.mkdtemp(dir=folder)), max_bytes)
            return
        except Failure as failure:
            if video is videos[-1] or failure.policy.pauses_source or failure.cause is Cause.CRASHED:
                raise
            runner.refresh()
