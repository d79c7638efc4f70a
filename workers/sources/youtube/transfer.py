"""Downloads several streams at once through yt-dlp, watching them as one."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from roadie.base.files import MEGABYTE
from roadie.model.failures import Cause, Failure
from workers.media.ffmpeg import BLOCK_BYTES
from workers.runner.messages import BRAKE, Toolbox, Transferred
from workers.sources.youtube.warm import ytdlp_of

T = TypeVar("T")

_TELL_SECONDS = 0.1
_FOLLOW_SECONDS = 0.01


class Abandoned(Exception):
    """Stops the rest of a transfer once a part of it has failed."""


class _Overtaken(Exception):
    """Hangs up. A connection that is merely not read goes on taking the link until megabytes of buffers are full."""


@dataclass
class _Part:
    target: Path
    total_bytes: int | None
    moved_at: float
    done_bytes: int = 0
    is_active: bool = True

    def reach(self, done_bytes: int) -> None:
        if done_bytes > self.done_bytes:
            self.done_bytes, self.moved_at = done_bytes, time.monotonic()


class Transfer:
    def __init__(self, tools: Toolbox, max_bytes: int) -> None:
        self._tools = tools
        self._ytdlp = ytdlp_of(tools)
        self._threads = ThreadPoolExecutor(4)
        self._max_bytes = max_bytes
        self._parts: list[_Part] = []
        self._futures: list[Future[Any]] = []
        self._abandoned = threading.Event()

    def close(self) -> None:
        self._abandoned.set()
        self._threads.shutdown(wait=False)

    def start(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Run something beside the downloads. If it fails, so does the transfer."""
        self._futures.append(future := self._threads.submit(function, *arguments))
        return future

    def download(self, format: dict[str, Any], target: Path, size_bytes: int | None = None) -> Path:
        target.write_bytes(b"")  # Or yt-dlp would go on from an old file.
        part = _Part(target, size_bytes, moved_at=time.monotonic() + self._ytdlp.longest_sleep)
        self._parts.append(part)

        can_resume = format.get("protocol") in ("http", "https") and "Range" not in format.get("http_headers", {})

        def on_progress(done_bytes: int, total_bytes: int | None) -> None:
            part.reach(done_bytes)
            part.total_bytes = total_bytes or part.total_bytes
            if can_resume and not BRAKE.is_off.is_set() and done_bytes < (total_bytes or 0):
                raise _Overtaken
            self._wait_for_gate()

        try:
            while True:
                with suppress(_Overtaken):
                    self._ytdlp.download(format, target, on_progress)
                    return target
                self._wait_for_gate()
                part.moved_at = time.monotonic() + self._ytdlp.longest_sleep
        finally:
            part.is_active = False

    def follow(self, path: Path, download: Future[Any]) -> Iterator[bytes]:
        """Its bytes as they are written."""
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb", buffering=0) as file:
            while not self._abandoned.is_set():
                was_complete = download.done()
                if block := file.read(BLOCK_BYTES):
                    yield block
                elif was_complete:
                    download.result()
                    return
                else:
                    wait([download], _FOLLOW_SECONDS)
        raise Abandoned

    def _wait_for_gate(self) -> None:
        while not self._abandoned.is_set() and not BRAKE.is_off.wait(_TELL_SECONDS):
            pass
        if self._abandoned.is_set():
            raise Abandoned

    def watch(self, *downloads: Future[Any]) -> None:
        """Tell the slot how the downloads go, and return when their last byte is in."""
        while wait(downloads, _TELL_SECONDS, FIRST_EXCEPTION).not_done:
            self._check()
            self._tools.tell(self._sum(finished=False))
        self._check()
        self._tools.tell(self._sum(finished=True))

    def _sum(self, *, finished: bool) -> Transferred:
        totals = [part.total_bytes or 0 for part in self._parts]
        return Transferred(sum(part.done_bytes for part in self._parts), sum(totals) if all(totals) else None, finished)

    def _check(self) -> None:
        for future in self._futures:
            if future.done():
                future.result()
        if sum(part.done_bytes for part in self._parts) > self._max_bytes:
            raise too_large(self._max_bytes)
        now = time.monotonic()
        for part in self._parts:
            # When yt-dlp has ffmpeg do the download, only the file shows progress.
            if part.is_active and now - part.moved_at > 1 and part.target.exists():
                part.reach(part.target.stat().st_size)
            if not BRAKE.is_off.is_set():
                part.moved_at = max(part.moved_at, now)  # A wait that we impose is no stall.
            elif part.is_active and now - part.moved_at > self._tools.stall_seconds:
                raise Failure(Cause.STALLED, detail=f"no data for {self._tools.stall_seconds:g} s")


def too_large(max_bytes: int) -> Failure:
    return Failure(Cause.TOO_LARGE, f"This video is too large: the limit is {max_bytes // MEGABYTE} MB.")
