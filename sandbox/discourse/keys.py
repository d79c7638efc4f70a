"""The bot's two API keys, and how many requests each may make."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field

BOT = "roadie"
ADMIN_KEY = "sandbox-admin-key"
USER_KEY = "sandbox-user-key"

MINUTE = 60
DAY = 24 * 60 * 60


@dataclass
class Key:
    limits: dict[int, int]  # Requests allowed in any span of so many seconds.
    revoked: bool = False
    may_use_bus: bool = True
    may_reply: bool = True
    used_at: list[float] = field(default_factory=list)

    def spend(self, now: float) -> float:
        """Count a request and return 0, or return the seconds until one is allowed."""
        wait = max(self._wait(now, span, allowed) for span, allowed in self.limits.items())
        if not wait:
            self.used_at.append(now)
        return wait

    def _wait(self, now: float, span: int, allowed: int) -> float:
        used = len(self.used_at) - bisect_right(self.used_at, now - span)
        return self.used_at[-allowed] + span - now if used >= allowed else 0


class Keys:
    def __init__(self) -> None:
        self.admin = Key({MINUTE: 60})
        self.user = Key({MINUTE: 20, DAY: 2880})

    def find(self, headers: Mapping[str, str]) -> Key | None:
        """The valid key in these headers, whose names are in lower case."""
        if headers.get("api-key") == ADMIN_KEY and headers.get("api-username") == BOT:
            key = self.admin
        elif headers.get("user-api-key") == USER_KEY:
            key = self.user
        else:
            return None
        return None if key.revoked else key
