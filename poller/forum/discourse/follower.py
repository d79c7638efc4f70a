"""Hands every post that the bot can see to a handler, once each and oldest first."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import structlog

from poller.forum.discourse.client import ForumClient, ForumError, ForumRefused, ForumUnavailable, Post
from poller.forum.discourse.cursor import Cursor, CursorFile
from poller.forum.discourse.pacing import Stopped, retry_delay

log = structlog.get_logger()

# The bus is only a hint: it can miss posts without saying so. Discourse asks bots for ten minutes or more.
TIMER_SECONDS = 15 * 60
# Every version of Discourse lists all the visible posts among the 49 ids below `before`. One more would be too many.
WINDOW = 49

CURSOR_NAME = "forum-cursor.json"


class Backpressure(Exception):
    """From the handler: offer this post again later, and nothing newer until then."""


class NowhereToStop(ForumError):
    """A backfill runs up to the newest post, and the forum shows none."""


class Listener:
    def __init__(self, client: ForumClient) -> None:
        self._client = client
        self._clock = client.clock
        self._failures = 0
        self._last_id = -1
        self.trouble: str | None = None

    def wait_for_news(self) -> None:
        """Subscribing counts as news, because a post may have come just before it."""
        deadline = self._clock.now() + TIMER_SECONDS
        while self._clock.now() < deadline:
            started, known_id = self._clock.now(), self._last_id
            try:
                self._last_id = self._client.poll_bus(known_id)
            except ForumRefused:
                self.trouble = None
                log.warning("The key may not use the forum's message bus, so new posts wait for the timer")
                self._clock.sleep(deadline - self._clock.now())
            except ForumUnavailable as error:
                self.trouble = str(error)
                self._failures += 1
                delay = retry_delay(self._failures, error.retry_after)
                log.warning("Can't listen to the forum", cause=str(error), retry_in=round(delay))
                self._clock.sleep(delay)
            else:
                self._failures = 0
                self.trouble = None
                if self._last_id != known_id:
                    return
                self._clock.sleep(started + self._client.quota.quiet_poll_seconds - self._clock.now())


class Follower:
    """`follow` and `backfill` return when stopped. They raise a `ForumError` only when waiting won't help."""

    def __init__(self, client: ForumClient, folder: Path, handler: Callable[[Post], None]) -> None:
        self._client = client
        self._folder = folder
        self._handler = handler
        self._live_file = CursorFile(folder / CURSOR_NAME, client.url)
        self._failures = 0
        self._listener = Listener(client)
        self._trouble: str | None = None
        self.position: int | None = None  # The live cursor's, once it is known.

    @property
    def trouble(self) -> str | None:
        """Why it is backing off, while it is."""
        return self._trouble or self._listener.trouble

    def follow(self) -> None:
        """Handle new posts as they come. The first start begins after the newest post."""
        with suppress(Stopped):
            while True:
                self._keep_trying(self._catch_up)
                self._listener.wait_for_news()

    def backfill(self, first_id: int = 1) -> None:
        """Handle the posts from `first_id` up to where `follow` takes over.

        It has a cursor of its own, so the live one stays put and an interrupted backfill resumes.
        """
        file = CursorFile(self._folder / f"forum-backfill-{first_id}.json", self._client.url)
        with suppress(Stopped):
            self._keep_trying(lambda: self._fill(file, first_id))
            file.path.unlink(missing_ok=True)
            log.info("Backfilled the forum", first_id=first_id)

    def _keep_trying(self, step: Callable[[], None]) -> None:
        while True:
            try:
                step()
            except ForumUnavailable as error:
                self._failures += 1
                delay = retry_delay(self._failures, error.retry_after)
                self._trouble = str(error)
                log.warning("Can't read the forum", cause=str(error), retry_in=round(delay))
            except Backpressure:
                self._failures += 1
                delay = retry_delay(self._failures)
                self._trouble = "New posts are waiting for earlier requests to be downloaded."
                log.info("Forum posts are waiting for room", retry_in=round(delay))
            else:
                self._failures = 0
                self._trouble = None
                return
            self._client.clock.sleep(delay)

    def _catch_up(self) -> None:
        cursor = self._live_cursor()
        if cursor is None or not (newest := self._client.posts()):
            return
        ids = [post.id for post in newest]
        # Posts between the cursor and the newest page come first.
        cursor = self._walk(self._live_file, cursor, last_id=min(ids) - 1)
        self._hand_over(self._live_file, cursor, newest, up_to=max(ids))

    def _fill(self, file: CursorFile, first_id: int) -> None:
        live = self._live_cursor()
        if live is None:
            raise NowhereToStop("The forum shows the bot no recent post. Write one, then backfill again.")
        saved = file.load()
        start = saved.cursor if saved and saved.cursor else Cursor.at(max(first_id - 1, 0))
        self._walk(file, start, last_id=live.position)

    def _live_cursor(self) -> Cursor | None:
        saved = self._live_file.load()
        if saved and saved.cursor:
            self.position = saved.cursor.position
            return saved.cursor
        if saved:  # The forum showed nothing at the first start, so what it shows now is new.
            post_id = self._id_before_recent_posts()
        else:
            post_id = max((post.id for post in self._client.posts()), default=None)
        cursor = None if post_id is None else Cursor.at(post_id)
        self._live_file.store(cursor)
        self.position = post_id
        return cursor

    def _id_before_recent_posts(self) -> int | None:
        """Page back to the first page with nothing older on it. On an old forum, history lies beyond that."""
        lowest = None
        while older := [post.id for post in self._client.posts(lowest) if lowest is None or post.id < lowest]:
            lowest = min(older)
        return None if lowest is None else lowest - 1

    def _walk(self, file: CursorFile, cursor: Cursor, last_id: int) -> Cursor:
        """Go window by window, past empty ones too: invisible ids can fill any number of them."""
        while cursor.position < last_id:
            end = min(cursor.position + WINDOW, last_id)
            cursor = self._hand_over(file, cursor, self._client.posts(before=end + 1), up_to=end)
            if cursor.position < end:
                cursor = cursor.moved_to(end)
                self._record_progress(file, cursor)
        return cursor

    def _hand_over(self, file: CursorFile, cursor: Cursor, page: list[Post], up_to: int) -> Cursor:
        for post in cursor.due(page, up_to):
            self._client.clock.sleep(0)  # A stop needn't wait for the rest of the page.
            # The cursor is stored after the handler returns, so a crash in between offers that one post again.
            self._handler(post)
            cursor = cursor.after_handling(post.id)
            self._record_progress(file, cursor)
        return cursor

    def _record_progress(self, file: CursorFile, cursor: Cursor) -> None:
        file.store(cursor)
        if file is self._live_file:
            self.position = cursor.position
        self._failures = 0
        self._trouble = None
