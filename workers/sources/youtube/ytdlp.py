"""yt-dlp as a library: one long-lived instance that keeps its connections and its player cache."""

import io
import optparse
import shlex
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

import yt_dlp
from yt_dlp.extractor import youtube
from yt_dlp.networking.exceptions import RequestError, TransportError
from yt_dlp.utils import DownloadCancelled, YoutubeDLError

from roadie.model.failures import Cause, Failure
from workers.sources.youtube.errors import classify
from workers.sources.youtube.setup import Account, load_plugins
from workers.sources.youtube.warm import SignIn

Info = dict[str, Any]

_MOST_WARNINGS = 30
_START_ERRORS = (optparse.OptParseError, YoutubeDLError, OSError, ValueError)

_OUR_OPTIONS = {
    # We choose the streams. This only keeps yt-dlp's own choice from failing.
    "format": "b*",
    "check_formats": False,
    "noplaylist": True,
    "ignoreerrors": False,
    "quiet": True,
    "noprogress": True,
    "color": {"stdout": "never", "stderr": "never"},
    "postprocessors": [],
    "download_archive": None,
    # A dropped connection resumes. Anything worse is retried by the board, with fresh addresses.
    "retries": 3,
    "fragment_retries": 3,
    "extractor_retries": 1,
    "skip_unavailable_fragments": False,
    # The merge reads the file as it grows.
    "nopart": True,
    "continuedl": True,
    "overwrites": True,
    "updatetime": False,
    # Each format has its own chunk size. One for all would run past the end of a preview's range.
    "http_chunk_size": None,
    # Small blocks keep progress, pausing and stall detection prompt.
    "buffersize": 64 * 1024,
    "noresizebuffer": True,
}

# yt-dlp has no option against locking the files that it downloads. SMB enforces a lock, and the merge could not read.
yt_dlp.downloader.common.sanitize_open = lambda name, mode: (Path(name).open(mode), name)  # noqa: SIM115


class _Log:
    """Keeps warnings, each once: the current call's, which often explain its error, and those not yet passed on."""

    def __init__(self) -> None:
        self.of_call: deque[str] = deque(maxlen=_MOST_WARNINGS)
        self.untold: deque[str] = deque(maxlen=_MOST_WARNINGS)

    def debug(self, message: str) -> None:
        pass

    def warning(self, message: str) -> None:
        for kept in (self.of_call, self.untold):
            if message not in list(kept):  # A copy, as two downloads may warn at once.
                kept.append(message)

    def error(self, message: str) -> None:
        # Only the errors of a JavaScript runtime or a token provider are not raised as well.
        if message.startswith(("ERROR: [jsc", "ERROR: [pot")):
            self.warning(message)


class _Enough(DownloadCancelled):  # type: ignore[misc]
    pass


class _YoutubeDL(yt_dlp.YoutubeDL):  # type: ignore[misc]
    has_enough: Callable[[], bool] = bool
    _of_thread = threading.local()

    def urlopen(self, req: Any) -> Any:
        if self.has_enough():
            raise _Enough
        try:
            self._of_thread.response = super().urlopen(req)
            return self._of_thread.response
        except TransportError as error:
            # Left alone, yt-dlp would sit out the same timeout for each of its remaining requests.
            if "timed out" in str(error):
                raise DownloadCancelled(str(error)) from error
            raise

    def hang_up(self) -> None:
        """yt-dlp leaves this thread's connection open when a download is stopped."""
        if response := vars(self._of_thread).pop("response", None):
            response.close()


class Ytdlp:
    version: str = yt_dlp.version.__version__

    def __init__(self, owner_arguments: str, stall_seconds: float) -> None:
        self._log = _Log()
        self._progress: dict[str, Callable[[int, int | None], None]] = {}
        try:
            parsed = yt_dlp.parse_options(["--ignore-config", *shlex.split(owner_arguments)])
            self.plugins = load_plugins(*parsed.options.plugin_dirs)
            ours = {"socket_timeout": stall_seconds, "logger": self._log, "progress_hooks": [self._on_progress]}
            self._options = parsed.ydl_opts | ours | _OUR_OPTIONS
            self._owner_extractor_args = self._options.get("extractor_args") or {}
            self._open(self._read_cookie_file())
        except _START_ERRORS as error:
            raise Failure(Cause.INTERNAL, "The provider's yt-dlp options are wrong.", _reason(error)) from None
        self._log.untold.extend(self.plugins.problems)

    @property
    def sign_in(self) -> SignIn | None:
        """None if the owner gave no cookies."""
        return self._account.state if self._cookies or self._options.get("cookiesfrombrowser") else None

    @property
    def last_warnings(self) -> list[str]:
        return list(self._log.of_call)

    def take_warnings(self) -> list[str]:
        """Those since it was last asked."""
        if self.sign_in == "expired":
            self._log.warning("The YouTube cookies have expired.")
        return [self._log.untold.popleft() for _ in range(len(self._log.untold))]

    @property
    def longest_sleep(self) -> float:
        """What the owner's options may add before a download starts."""
        return float(self._ydl.params.get("max_sleep_interval") or self._ydl.params.get("sleep_interval") or 0)

    @property
    def ffmpeg_can_use_proxy(self) -> bool:
        """It knows only HTTP proxies, and would connect directly in spite of any other."""
        proxies = [url for scheme, url in self._ydl.proxies.items() if scheme in ("all", "http", "https")]
        return all(url.startswith("http://") or "://" not in url for url in proxies)

    def js_runtime(self) -> str | None:
        runtimes = (runtime and runtime.info for runtime in self._ydl._js_runtimes.values())
        return next((f"{info.name} {info.version}" for info in runtimes if info and info.supported), None)

    def extract(self, video_id: str, *, with_manifests: bool) -> Info:
        self._follow_cookie_file()
        # Subtitles, chapters and related videos are of no use to us, and manifests only as a last resort.
        skip = ["translated_subs"] if with_manifests else ["translated_subs", "hls", "dash"]
        self._set_extractor_args("youtube", skip=skip, player_skip=["initial_data"])
        with self._failures():
            info: Info = self._ydl.extract_info(f"https://www.youtube.com/watch?v={video_id}", download=False)
        return info

    def entries(self, address: str, has_enough: Callable[[], bool] = bool) -> Iterator[Info]:
        """The results of `ytsearchall:` or a playlist. A further page loads only when it is reached and wanted."""
        self._follow_cookie_file()
        # A search needs no web page. A playlist does, to tell which account the cookies belong to.
        self._set_extractor_args("youtubetab", skip=["webpage"] if address.startswith("ytsearch") else [])
        self._ydl.has_enough = has_enough
        try:
            with self._failures(), suppress(_Enough):
                yield from self._ydl.extract_info(address, download=False, process=False).get("entries") or []
        finally:
            self._ydl.has_enough = bool

    def download(self, stream: Info, target: Path, on_progress: Callable[[int, int | None], None]) -> None:
        """Goes on from the bytes in `target`, and hangs up if `on_progress` raises. Several may run at once."""
        self._progress[str(target)] = on_progress
        try:
            with self._failures():
                succeeded, _ = self._ydl.dl(str(target), stream)
        finally:
            self._ydl.hang_up()
            del self._progress[str(target)]
        if not succeeded:
            raise Failure(Cause.NETWORK, detail="yt-dlp gave up on a stream")

    def _read_cookie_file(self) -> str | None:
        path = self._options.get("cookiefile")
        return Path(path).expanduser().read_text(encoding="utf-8-sig") if path else None

    def _open(self, cookies: str | None) -> None:
        # yt-dlp rewrites its cookie file, so each runner works on a copy.
        copy = None if cookies is None else io.StringIO(cookies)
        ydl = _YoutubeDL(self._options | {"cookiefile": copy}, auto_init=False)
        # No other extractor exists here, so no address can lead away from YouTube.
        for extractor in (youtube.YoutubeIE, youtube.YoutubeSearchIE, youtube.YoutubeTabIE):
            ydl.add_info_extractor(extractor())
        try:
            # yt-dlp quotes a line that it can't read, and with it the secret.
            with redirect_stderr(io.StringIO()):
                self._account = Account(ydl.cookiejar)
        except YoutubeDLError:
            if cookies is None:
                raise
            raise ValueError("the cookie file is not in Netscape format") from None
        self._ydl, self._cookies = ydl, cookies

    def _follow_cookie_file(self) -> None:
        """Start afresh if it has changed, since the extractors remember who they are signed in as."""
        try:
            if (cookies := self._read_cookie_file()) != self._cookies:
                old = self._ydl
                self._open(cookies)
                old.close()
        except _START_ERRORS as error:
            self._log.warning(f"The cookie file can't be read, so the earlier cookies stay in use: {_reason(error)}")

    def _set_extractor_args(self, extractor: str, **ours: list[str]) -> None:
        owners = self._owner_extractor_args.get(extractor, {})
        merged = owners | {name: [*owners.get(name, []), *values] for name, values in ours.items()}
        self._ydl.params["extractor_args"] = self._owner_extractor_args | {extractor: merged}

    def _on_progress(self, status: Info) -> None:
        if report := self._progress.get(status.get("filename", "")):
            report(status.get("downloaded_bytes") or 0, status.get("total_bytes"))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        self._log.of_call.clear()
        try:
            yield
        except (YoutubeDLError, RequestError) as error:
            raise classify(str(error), self.last_warnings) from None


def _reason(error: Exception) -> str:
    return str(error).strip().splitlines()[-1].rpartition("error: ")[2]
