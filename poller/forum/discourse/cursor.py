"""How far the follower has got, and which posts on a page that leaves to handle."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from poller.forum.discourse.post import Post

# Every version of Discourse lists all the visible posts among the 49 ids below `before`. One more would be too many.
WINDOW = 49
# Four pages, so that the newest page stays covered when deletions pull older posts onto it.
REMEMBERED_IDS = 200


@dataclass(frozen=True)
class Cursor:
    position: int  # Every id up to here has been looked at. It never falls.
    floor: int  # No id up to here is handed over any more.
    handled: tuple[int, ...] = ()  # The handled ids above the floor. Any other that turns up there came late.

    @classmethod
    def at(cls, post_id: int) -> Self:
        return cls(position=post_id, floor=post_id)

    def due(self, page: Iterable[Post], up_to: int) -> list[Post]:
        """The posts on a page that still need handling, oldest first."""
        unhandled = (post for post in page if self.floor < post.id <= up_to and post.id not in self.handled)
        return sorted(unhandled, key=lambda post: post.id)

    def window_end(self, last_id: int) -> int:
        """The highest id that the next page is sure to reach."""
        return min(self.position + WINDOW, last_id)

    def moved_to(self, post_id: int) -> Self:
        return replace(self, position=max(self.position, post_id))

    def after_handling(self, post_id: int) -> Self:
        handled = sorted((*self.handled, post_id))
        forgotten, remembered = handled[:-REMEMBERED_IDS], handled[-REMEMBERED_IDS:]
        return replace(self.moved_to(post_id), floor=max([self.floor, *forgotten]), handled=tuple(remembered))
