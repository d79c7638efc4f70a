"""Whom the owner wants told of trouble, and when: once if it lasts, and once when it is over."""

import logging
import math
import re
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import structlog
from redis import Redis, RedisError

from roadie.base.logs import redact
from roadie.base.text import one_line
from roadie.base.waiting import Due, backoff
from roadie.monitoring.checks import Topic
from roadie.monitoring.troubles import Finding
from roadie.settings.groups import NotifySettings, SettingsError, load

log = structlog.get_logger()

PULSE, PULSE_SECONDS = "roadie:poller:pulse", 5
"""Every poller counts it up this often."""
_MISSED_PULSE = "roadie:poller:missed"
_LOST_PULSE = "lost"
_SILENT_SECONDS = 60
_NO_POLLER = Finding("fail", "The poller has stopped, so guests can't search or queue.", "Start it, or read its log.")

_MOST_UNSENT = 10
# Longer than a restart.
_LASTING_SECONDS = 30
_OVER_SECONDS = 60
# A trouble that returns within this time must then stay away as long, so one that flaps is told only twice.
_RELAPSE_SECONDS = 3600


@dataclass(frozen=True)
class Recipient:
    """An address in ROADIE_NOTIFY_URLS. It holds a password, so it is only ever named by its place and service."""

    name: str
    _notify: Callable[[str, str], object]
    shows_few_lines: bool
    has_titles: bool

    def send(self, text: str) -> bool:
        text = redact(one_line(text) if self.shows_few_lines else text)
        # Apprise would put the title on a line of its own, which can become a text message of its own.
        return bool(self._notify(text, "Roadie") if self.has_titles else self._notify(f"Roadie: {text}", ""))


def load_recipients() -> list[Recipient]:
    if not (urls := load(NotifySettings).notify_urls):
        return []
    # Only now, as it is large.
    from apprise import Apprise, AppriseAsset, NotifyFormat, OverflowMode

    for library in ("apprise", "urllib3"):  # Their warnings quote addresses.
        logging.getLogger(library).propagate = False
    services = Apprise(asset=AppriseAsset(app_id="Roadie", app_desc="Roadie"))
    for url in urls.get_secret_value().split():
        place = len(services) + 1
        if not services.add(url.strip(",")):
            raise SettingsError(f"ROADIE_NOTIFY_URLS is wrong: Apprise can't use address {place}")
    for service in services:
        if service.overflow_mode == OverflowMode.UPSTREAM:  # The service would refuse a long message, or cut it.
            service.overflow_mode = OverflowMode.SPLIT
    return [
        Recipient(
            f"address {place} ({service.service_name})",
            partial(Apprise(service).notify, body_format=NotifyFormat.TEXT),
            shows_few_lines=service.body_max_line_count > 0,
            has_titles=service.title_maxlen > 0,
        )
        for place, service in enumerate(services, 1)
    ]


class Outbox:
    """Keeps what a recipient couldn't be sent, as the trouble may be with this machine's connection."""

    def __init__(self, recipient: Recipient) -> None:
        self._recipient = recipient
        self._unsent: deque[str] = deque(maxlen=_MOST_UNSENT)
        self._failures = 0
        self._due = Due()

    def add(self, lines: list[str]) -> None:
        self._unsent.extend(lines)

    def step(self) -> None:
        if not self._unsent or not self._due:
            return
        lines = [self._unsent.popleft() for _ in range(len(self._unsent))]
        if self._recipient.send("\n\n".join(lines)):
            self._failures = 0
            return
        self._unsent.extendleft(reversed(lines[len(self._unsent) - _MOST_UNSENT :]))
        if not self._failures:
            log.warning("a notification can't be sent; it will be tried again", to=self._recipient.name)
        self._failures += 1
        self._due.put_off(backoff(self._failures, first=10, longest=600))


@dataclass(frozen=True)
class Change:
    trouble: Finding
    is_over: bool = False

    @property
    def message(self) -> str:
        """Without the finding's detail, which may name a path or a host."""
        trouble = self.trouble
        return f"This is over: “{trouble.text}”" if self.is_over else f"{trouble.text} {trouble.fix}".strip()


@dataclass
class _Spell:
    """One topic's time of trouble, with any short breaks in it."""

    quiet_needed: float
    quiet: float = 0
    lasted: Counter[str] = field(default_factory=Counter)
    told: dict[str, Finding] = field(default_factory=dict)


class Alarms:
    def __init__(self) -> None:
        self._spells: dict[Topic, _Spell] = {}
        self._over_at: dict[Topic, float] = {}
        self._looked_at: float | None = None

    def look(self, found: Mapping[Topic, Sequence[Finding]], now: float) -> list[Change]:
        """A topic that is left out couldn't be checked, so its trouble neither lasts nor ends."""
        # One look after a long gap says little about the gap.
        seconds = 0 if self._looked_at is None else round(min(now - self._looked_at, _LASTING_SECONDS / 2))
        self._looked_at = now
        changes = []
        for topic, findings in found.items():
            trouble = next((it for it in findings if it.is_trouble), None)
            changes.append(self._goes_on(topic, trouble, seconds, now) if trouble else self._rests(topic, seconds, now))
        return [change for change in changes if change]

    def _goes_on(self, topic: Topic, trouble: Finding, seconds: int, now: float) -> Change | None:
        is_relapse = now - self._over_at.get(topic, -math.inf) < _RELAPSE_SECONDS
        spell = self._spells.setdefault(topic, _Spell(_RELAPSE_SECONDS if is_relapse else _OVER_SECONDS))
        # Another remedy is news, as when a low disk goes missing. Other figures are not.
        remedy = re.sub(r"\d+ \w+", "", trouble.fix)
        spell.quiet = 0
        spell.lasted[remedy] += seconds
        lasted = spell.lasted[remedy] if spell.told else spell.lasted.total()
        if remedy in spell.told or lasted <= _LASTING_SECONDS:
            return None
        spell.told[remedy] = trouble
        return Change(trouble)

    def _rests(self, topic: Topic, seconds: int, now: float) -> Change | None:
        if spell := self._spells.get(topic):
            spell.quiet += seconds
            if spell.quiet >= (spell.quiet_needed if spell.told else _OVER_SECONDS):
                del self._spells[topic]
                if spell.told:
                    self._over_at[topic] = now
                    return Change(spell.told.popitem()[1], is_over=True)
        return None


class PollerWatch:
    """Each worker has one, as a dead poller can't speak for itself. Whichever marks the change in Redis tells of it."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._pulse: object = None
        self._silence = 0
        self._is_missed = False
        self._outboxes: list[Outbox] = []

    def look(self) -> None:
        """Call it every PULSE_SECONDS. Only a silence that it has watched counts, so no outage or sleep does."""
        try:
            pulse, missed = self._redis.mget(PULSE, _MISSED_PULSE)
            if not pulse and self._pulse:  # Redis has lost its data, and with it any mark.
                pulse = missed or _LOST_PULSE
                if self._is_missed and not missed:
                    self._redis.set(_MISSED_PULSE, missed := pulse)
            self._pulse, self._silence = pulse, self._silence + PULSE_SECONDS if pulse == self._pulse else 0
            self._is_missed = bool(missed) and missed == pulse
            is_dead = pulse and self._silence >= _SILENT_SECONDS
            if missed and pulse and missed != pulse and self._redis.delete(_MISSED_PULSE):
                self._tell(Change(_NO_POLLER, is_over=True))
            elif is_dead and not missed and self._redis.set(_MISSED_PULSE, str(pulse), nx=True):
                self._tell(Change(_NO_POLLER))
        except RedisError:
            self._silence = 0
        except SettingsError as error:
            log.warning("a notification can't be sent", reason=str(error))
        for outbox in self._outboxes:
            outbox.step()

    def _tell(self, change: Change) -> None:
        self._outboxes = self._outboxes or [Outbox(recipient) for recipient in load_recipients()]
        for outbox in self._outboxes:
            outbox.add([change.message])
