"""What a worker tells `roadie doctor` of its yt-dlp, and of YouTube."""

import tempfile
import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from roadie.base.files import MEGABYTE
from roadie.model.failures import NEW_COOKIES, POLICIES, Cause, Failure
from roadie.monitoring.troubles import Finding
from roadie.monitoring.workers import release_date
from roadie.settings.groups import WorkerSettings
from workers.media.clips import CLIP_HEIGHT, SAMPLE_SECONDS, Window
from workers.runner.handle import Runner
from workers.sources.youtube import questions
from workers.sources.youtube.clip import make_clip
from workers.sources.youtube.cookies import SignIn
from workers.sources.youtube.streams import Video, choose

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
