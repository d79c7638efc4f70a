"""What can go wrong in following a forum. Each message is written for the owner, and holds no key."""

from roadie.base.trouble import Trouble


class ForumError(Trouble):
    pass


class ForumUnavailable(ForumError):
    """No usable answer this time. Try again, but not within `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ForumRefused(ForumError):
    """The forum won't let the bot in. Asking again would be working around its admins."""


class ReplyRefused(ForumError):
    """The forum won't take this reply. Reading can go on."""


class CursorError(ForumError):
    """The cursor can't be read or stored. Going on would skip or repeat posts."""


class NowhereToStop(ForumError):
    """A backfill runs up to the newest post, and the forum shows none."""


class RecordError(ForumError):
    """A record of earlier requests can't be read. Going on could repeat them."""
