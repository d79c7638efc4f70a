"""What one process knows of a time in which Redis doesn't answer."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Outage:
    began_at: float
    noticed_at: float
    is_confirmed: bool = False
    """A later call failed too. The first failure may only mean that this process was frozen."""

    def after_failure(self, called_at: float) -> Self:
        return replace(self, is_confirmed=self.is_confirmed or called_at >= self.noticed_at)

    def has_lasted(self, seconds: float, now: float) -> bool:
        return self.is_confirmed and now - self.began_at > seconds
