"""A forum post, as the follower hands it over."""

from pydantic import AwareDatetime, BaseModel


class Post(BaseModel, frozen=True):
    id: int
    topic_id: int
    post_number: int
    created_at: AwareDatetime
    category_id: int | None = None
    username: str | None = None  # None when the account was deleted.
    raw: str = ""  # The markdown as typed. Empty when the forum withholds it.
    yours: bool = False  # The bot wrote it.
