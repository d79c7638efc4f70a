"""How far the follower has got, kept on shared storage, and which posts on a page that leaves to handle."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from poller.forum.discourse.client import ForumError, Post
from roadie.base.files import read_fresh, write_atomically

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

    def moved_to(self, post_id: int) -> Self:
        return replace(self, position=max(self.position, post_id))

    def after_handling(self, post_id: int) -> Self:
        handled = sorted((*self.handled, post_id))
        forgotten, remembered = handled[:-REMEMBERED_IDS], handled[-REMEMBERED_IDS:]
        return replace(self.moved_to(post_id), floor=max([self.floor, *forgotten]), handled=tuple(remembered))


class Saved(BaseModel, frozen=True):
    version: Literal[1]
    forum: str
    cursor: Cursor | None  # None while the forum has shown no post to start from.


@dataclass(frozen=True)
class CursorFile:
    """Its errors stop the follower, since going on would skip or repeat posts."""

    path: Path
    forum_url: str

    def load(self) -> Saved | None:
        """None only when the folder is there and the file is not: a missing mount is no first start."""
        try:
            saved = Saved.model_validate_json(read_fresh(self.path))
        except OSError as error:
            if isinstance(error, FileNotFoundError) and self.path.parent.is_dir():
                return None
            raise self._storage_error("read", error) from error
        except ValidationError:
            raise ForumError(
                f"The forum cursor {self.path} is damaged, or from a newer Roadie. "
                "Restore it, or delete it to start afresh."
            ) from None
        if saved.forum != self.forum_url:
            raise ForumError(
                f"The forum cursor {self.path} belongs to {saved.forum}, not {self.forum_url}. "
                "If the forum has moved, change the address in that file. Otherwise empty its folder."
            )
        return saved

    def store(self, cursor: Cursor | None) -> None:
        saved = Saved(version=1, forum=self.forum_url, cursor=cursor)
        try:
            write_atomically(self.path, saved.model_dump_json().encode())
        except OSError as error:
            raise self._storage_error("store", error) from error

    def _storage_error(self, verb: str, error: OSError) -> ForumError:
        return ForumError(f"Can't {verb} the forum cursor {self.path}: {error.strerror}. Check the shared storage.")
