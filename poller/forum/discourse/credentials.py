"""The key with which the bot signs its requests."""

import re
from dataclasses import dataclass, field

from poller.forum.discourse.errors import ForumError
from poller.forum.discourse.pacing import ADMIN_QUOTA, USER_QUOTA, Quota


@dataclass(frozen=True)
class Credentials:
    """An admin key acts as the user that it is given. A key without a username is a user key."""

    key: str = field(repr=False)
    username: str | None = None

    def __post_init__(self) -> None:
        # requests quotes a malformed header in its error, which would put the key in the log.
        if not re.fullmatch(r"[!-~]+", self.key):
            raise ForumError(
                "The forum's API key is empty, or has a space or a character that no key has. Copy it again."
            )

    @property
    def headers(self) -> dict[str, str]:
        if self.username:
            return {"Api-Key": self.key, "Api-Username": self.username}
        return {"User-Api-Key": self.key}

    @property
    def quota(self) -> Quota:
        return ADMIN_QUOTA if self.username else USER_QUOTA
