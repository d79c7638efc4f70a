"""Decides when the owner hears of a trouble: once if it lasts, and once when it is over."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from roadie.monitoring.checks import Topic
from roadie.monitoring.troubles import Finding

# Longer than a restart.
_LASTING_SECONDS = 30
_OVER_SECONDS = 60
# A trouble that returns within this time must then stay away as long, so one that flaps is told only twice.
_RELAPSE_SECONDS = 3600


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
