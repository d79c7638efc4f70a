"""What Discourse, with its default settings, asks of a reply from the bot."""

from sandbox.discourse.forum import Forum, Post
from sandbox.discourse.keys import BOT

MIN_LENGTH = 20
MAX_LENGTH = 32_000
INTERVAL_SECONDS = 5
REPEAT_SECONDS = 5 * 60
MAX_IN_A_ROW = 3


def seconds_until_next_reply(forum: Forum) -> float:
    now = forum.clock.now()
    return max([0, *(post.created_at + INTERVAL_SECONDS - now for post in _own_posts(forum))])


def objection(forum: Forum, raw: str, topic_id: int, *, staff: bool) -> str | None:
    """Why the reply is refused with a 422, if it is."""
    topic = [post for post in forum.visible_posts() if post.topic_id == topic_id]
    lately = forum.clock.now() - REPEAT_SECONDS
    if not topic:
        return "The topic does not exist"
    if not MIN_LENGTH <= len(raw.strip()) <= MAX_LENGTH:
        return f"Body must have {MIN_LENGTH} to {MAX_LENGTH} characters"
    if any(post.raw == raw and post.created_at > lately for post in _own_posts(forum)):
        return "Body repeats a recent post"
    if not staff and [post.username for post in topic[-MAX_IN_A_ROW:]] == [BOT] * MAX_IN_A_ROW:
        return f"No more than {MAX_IN_A_ROW} replies in a row are allowed"
    return None


def _own_posts(forum: Forum) -> list[Post]:
    return [post for post in forum.posts if post.username == BOT]
