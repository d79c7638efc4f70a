"""The order of the checks, and their report. If one can't go on, those that don't depend on it still run."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import segno
from rich.console import Console
from rich.text import Text

from roadie.base.connection import redis_time
from roadie.base.text import printable
from roadie.cli.doctor import outside
from roadie.cli.doctor.installation import ask_workers, check_redis, check_settings
from roadie.letsdj.announcement import ANNOUNCED, Announcement, announcement
from roadie.library.storage import Storage
from roadie.model.failures import NEW_COOKIES
from roadie.monitoring.checks import Topic
from roadie.monitoring.health import FORUM_STATUS, judge_forum
from roadie.monitoring.troubles import TROUBLES, Finding, explain
from roadie.monitoring.workers import Checkups
from roadie.services import Services
from roadie.settings.groups import AnnouncementSettings, ForumSwitch, SettingsError, load

_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}

_NEEDS_REDIS = Finding("skip", "This needs Redis.")
_ABOUT_CODE = """
Scan this with a guest's phone, on the party's Wi-Fi and again on mobile data:
it should play a test picture with a tone. The code holds the media token, so don't post it.
"""


class Report:
    def __init__(self) -> None:
        self._console = Console(soft_wrap=True)
        self._verdicts: Counter[str] = Counter()

    @property
    def failures(self) -> int:
        return self._verdicts["fail"]

    def heading(self, title: str) -> None:
        self._console.print(Text(printable(title), "bold"))

    @contextmanager
    def section(self, title: str) -> Iterator[None]:
        self.heading(title)
        try:
            yield
        except TROUBLES as trouble:
            was_counted = isinstance(trouble, SettingsError) and title != "Settings"
            self.add(Finding("skip", str(trouble)) if was_counted else explain(trouble))

    def add(self, *findings: Finding) -> None:
        for finding in findings:
            self._verdicts[finding.verdict] += 1
            label = (f"  {finding.verdict:<6}", _STYLES[finding.verdict])
            self._console.print(Text.assemble(label, finding.in_full))
            if finding.fix:
                self._console.print(Text(f"        Fix: {printable(finding.fix)}"))

    def sum_up(self) -> None:
        counts = self._verdicts
        summary = f"{counts['ok']} passed, {counts['fail']} failed, {counts['warn']} warned, {counts['skip']} skipped."
        self._console.print(Text(f"\n{summary}", _STYLES["fail" if self.failures else "ok"]))

    def show_code(self, url: str) -> None:
        self._console.print(Text(_ABOUT_CODE))
        drawing = io.StringIO()
        segno.make_qr(url).terminal(drawing, compact=True)
        # The light squares are the ones drawn, so the colours are fixed for terminals with a light theme.
        self._console.print(Text(drawing.getvalue().rstrip("\n"), "bright_white on black"))


def examine(*, youtube: bool, notify: bool) -> int:
    """The exit code."""
    report = Report()
    with report.section("Settings"):
        report.add(*check_settings())
        report.add(*outside.check_notifications(send=notify))
    try:
        services = Services()
    except SettingsError:
        report.add(Finding("skip", "The other checks need these settings."))
        report.sum_up()
    else:
        _Examination(report, services).run(youtube=youtube)
    return 1 if report.failures else 0


class _Examination:
    def __init__(self, report: Report, services: Services) -> None:
        self._report = report
        self._services = services
        self._has_redis = False
        self._storage: Storage | None = None
        self._announced: Announcement | None = None
        self._has_clip = False

    def run(self, *, youtube: bool) -> None:
        report = self._report
        with report.section("Redis"):
            report.add(*check_redis(self._services.redis))
            self._announced = ANNOUNCED.read(self._services.redis)
            self._has_redis = True
        with report.section("Storage"):
            self._check_storage()
        with report.section("Workers"):
            self._check_workers(youtube=youtube) if self._has_redis else report.add(_NEEDS_REDIS)
        with report.section("lets.dj"):
            self._check_letsdj() if self._has_redis else report.add(_NEEDS_REDIS)
        with report.section("Public address"):
            failures, own = report.failures, self._check_address()
            # The poller may reach the address by another way than this machine does.
            if self._has_redis and report.failures == failures:
                troubles = self._services.checks.troubles(Topic.PLAYBACK, Topic.CERTIFICATE)
                report.add(*(it for it in troubles if it.text != own.text))
        with suppress(SettingsError):
            if load(ForumSwitch).forum_url:
                with report.section("Forum"):
                    self._check_forum()
        report.sum_up()
        if self._has_clip and self._announced:
            report.show_code(outside.clip_url(self._announced))

    def _add(self, topic: Topic) -> bool:
        """Whether it passed."""
        findings = [it for found in self._services.checks.run(topic).values() for it in found]
        self._report.add(*findings)
        return all(it.verdict in ("ok", "warn") for it in findings)

    def _check_storage(self) -> None:
        if self._add(Topic.STORAGE):
            self._services.storage.require_writable()
            self._storage = self._services.storage
        if self._has_redis:
            self._add(Topic.LIBRARY)

    def _check_workers(self, *, youtube: bool) -> None:
        self._add(Topic.WORKERS)
        self._add(Topic.DIFFERENCES)
        names, fixes = [worker.name for worker in self._services.workers.alive()], set()
        checkups, lease_seconds = Checkups(self._services.redis), self._services.timings.lease_seconds
        for name, answer in ask_workers(checkups, names, self._storage, youtube=youtube, lease_seconds=lease_seconds):
            self._report.heading(f"Worker {name}")
            self._report.add(*answer.findings)
            self._has_clip |= answer.published_clip
            fixes |= {finding.fix for finding in answer.findings}
        troubles = self._services.checks.troubles(Topic.PAUSE, Topic.WARNINGS)
        if unsaid := [it for it in troubles if not (it.fix == NEW_COOKIES and it.fix in fixes)]:
            self._report.heading("YouTube")
            self._report.add(*unsaid)

    def _check_letsdj(self) -> None:
        self._add(Topic.POLLER)
        self._add(Topic.SYNC)
        self._report.add(outside.check_sync(self._services.letsdj, self._announced))

    def _check_address(self) -> Finding:
        """Browsers go where the poller said, whatever this machine's settings say."""
        if self._has_redis:
            self._add(Topic.TUNNEL)
        own = None
        with suppress(SettingsError):
            settings = load(AnnouncementSettings)
            if address := settings.base_url or (self._announced or {}).get("baseUrl"):
                own = announcement(settings, str(address))
        if own and self._announced and (keys := [key for key in own if own[key] != self._announced.get(key)]):
            text = f"What the poller has told lets.dj differs from this machine's settings: {', '.join(keys)}."
            self._report.add(Finding("warn", text, "If you changed a setting, restart the poller."))
        self._announced = self._announced or own
        if self._announced:
            found = outside.check_address(self._announced, has_clip=self._has_clip)
            self._report.add(found, *outside.check_private_address(str(self._announced["baseUrl"])))
        else:
            self._report.add(
                found := Finding("skip", "Neither the poller nor this machine's settings name an address.")
            )
        return found

    def _check_forum(self) -> None:
        self._report.add(outside.check_forum_access())
        if self._has_redis:
            redis = self._services.redis
            self._report.add(judge_forum(FORUM_STATUS.read(redis), redis_time(redis)))
