"""A worker's answer to `roadie doctor`. It has a thread and a runner of its own, so no job waits for it."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from redis import RedisError

from roadie.base.files import read_fresh, write_atomically
from roadie.model.failures import Failure
from roadie.model.purposes import Pool
from roadie.monitoring.checkups import TEST_CLIP_ID, Answer, Checkup, Checkups
from roadie.monitoring.troubles import Finding, explain
from roadie.monitoring.workers import Worker
from roadie.services import Services
from roadie.settings.groups import WorkerSettings
from workers.media.clips import make_sample
from workers.runner.handle import Runner
from workers.sources.files.folders import without_songs
from workers.sources.youtube.checkup import check_extras, check_tools, check_youtube
from workers.sources.youtube.source import pass_on_warnings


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
        self._handles_media = pool is not Pool.SEARCH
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
        return Answer(tuple(Finding(it.verdict, it.in_full, it.fix) for it in findings), self._published_clip)

    def _examine(self, folder: Path) -> Iterator[Finding]:
        yield from check_tools(self._runner)
        if self._handles_media:
            yield self._check_ffmpeg(folder)
            yield self._check_storage()
            if self._settings.collection or self._services.workers.with_collection():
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
        return Finding("ok", "ffmpeg encodes H.264 and AAC.")

    def _check_storage(self) -> Finding:
        storage = self._services.storage
        try:
            storage.require_writable()
            if not self._sees_nonce():
                fix = "Mount the same folder as ROADIE_DATA_DIR on every machine."
                return Finding("fail", f"{storage.root} is not the storage that the doctor sees.", fix)
            if self._sample:
                write_atomically(self._services.previews.path(TEST_CLIP_ID), self._sample, drafts=storage.scratch)
                self._published_clip = True
        except (Failure, OSError) as error:
            return explain(error)
        if not self._checkup.nonce_name:
            return Finding("ok", "It writes to its storage, which the doctor could not compare with its own.")
        return Finding("ok", "It sees the same storage, and writes to it.")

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
