"""Whom the owner wants told of trouble, and when: once if it lasts, and once when it is over."""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from roadie.base.logs import redact
from roadie.monitoring.checks import Topic
from roadie.monitoring.troubles import Finding
from roadie.settings.groups import NotifySettings, SettingsError, load

# Longer than a restart.
_LASTING_SECONDS = 30
_OVER_SECONDS = 60
# A trouble that returns within this time must then stay away as long, so one that flaps is told only twice.
_RELAPSE_SECONDS = 3600


@dataclass(frozen=True)
class Recipient:
    """An address in ROADIE_NOTIFY_URLS. It holds a password, so it is only ever named by its place and service."""

    name: str
    _notify: Callable[[str], object]

    def send(self, text: str) -> bool:
        return bool(self._notify(redact(text)))


def load_recipients() -> list[Recipient]:
    if not (urls := load(NotifySettings).notify_urls):
        return []
    # Only now, as it is large.
    from apprise import Apprise, AppriseAsset, NotifyFormat

    for library in ("apprise", "urllib3"):  # Their warnings quote addresses.
        logging.getLogger(library).propagate = False
    services = Apprise(asset=AppriseAsset(app_id="Roadie", app_desc="Roadie"))
    for url in urls.get_secret_value().split():
        place = len(services) + 1
        if not services.add(url.strip(",")):
            raise SettingsError(f"ROADIE_NOTIFY_URLS is wrong: Apprise can't use address {place}")
    return [
        Recipient(
            f"address {place} ({service.service_name})",
            partial(Apprise(service).notify, title="Roadie", body_format=NotifyFormat.TEXT),
        )
        for place, service in enumerate(services, 1)
    ]


@dataclass(frozen=True)
class Change:
    trouble: Finding
    is_over: bool = False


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
