"""Writes the one reply that answers a batch of requests."""

from collections.abc import Sequence
from dataclasses import dataclass

from roadie.base.text import one_line

# Together these keep a reply well under the 32,000 characters that a post may have.
MAX_LISTED = 40
MAX_TEXT_LENGTH = 200


@dataclass(frozen=True)
class Answer:
    """What became of one request."""

    title: str  # The song's title, or what was asked for if no song was found.
    post_number: int  # Also keeps two replies about one song apart: the forum refuses a repeated text.
    failure: str | None = None  # Why it failed. None when the song is ready.


def compose_reply(answers: Sequence[Answer]) -> str:
    if not answers:
        raise ValueError("A reply needs at least one answer.")
    sections = {
        "Ready for the party:": [answer for answer in answers if answer.failure is None],
        "These couldn't be added:": [answer for answer in answers if answer.failure is not None],
    }
    return "\n\n".join(f"{heading}\n\n{_listing(listed)}" for heading, listed in sections.items() if listed)


def answers_post(reply: str, post_number: int) -> bool:
    return f"` (post {post_number})" in reply


def _listing(answers: list[Answer]) -> str:
    lines = [_line(answer) for answer in answers[:MAX_LISTED]]
    if len(answers) > MAX_LISTED:
        lines.append(f"- and {len(answers) - MAX_LISTED} more")
    return "\n".join(lines)


def _line(answer: Answer) -> str:
    line = f"- {_as_code(answer.title)} (post {answer.post_number})"
    return line if answer.failure is None else f"{line}: {_as_code(answer.failure)}"


def _as_code(text: str) -> str:
    """Discourse makes no mention, link or markup inside inline code. Only a backtick or a new line could end it."""
    plain = one_line(text).replace("`", "'")
    if len(plain) > MAX_TEXT_LENGTH:
        plain = plain[: MAX_TEXT_LENGTH - 1] + "…"
    return f"`{plain or '?'}`"
