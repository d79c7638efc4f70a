"""Tells each topic, in one reply, what became of its requests. In doubt, it loses a reply rather than repeat one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import structlog

from poller.forum.discourse.client import ForumClient, ForumUnavailable, ReplyRefused
from poller.forum.requests.intake import Decline, Entry, Records, Reply
from roadie.base.counters import Counters
from roadie.base.text import one_line
from roadie.preloads.batches import Preloads
from roadie.preloads.records import Preload, PreloadState
from roadie.settings.groups import ForumSettings

log = structlog.get_logger()

# Together these keep a reply well under the 32,000 characters that a post may have.
MAX_LISTED = 40
MAX_TEXT_LENGTH = 200

# By default, Discourse wants five seconds between one user's posts.
BETWEEN_REPLIES_SECONDS = 6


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


@dataclass(frozen=True)
class Replier:
    client: ForumClient
    settings: ForumSettings
    records: Records
    preloads: Preloads
    counters: Counters
    require_lead: Callable[[], None]

    def run(self) -> None:
        """Raises `Stopped` in the end."""
        while True:
            self.client.clock.sleep(self.settings.forum_reply_seconds)
            try:
                self._resolve_doubts()
                for entries, answers in self._ready_by_topic():
                    self._send(entries, answers)
                    self.client.clock.sleep(BETWEEN_REPLIES_SECONDS)
            except ForumUnavailable as error:
                log.warning("Can't reply on the forum just now", cause=str(error))
                self.client.clock.sleep(error.retry_after)

    def _resolve_doubts(self) -> None:
        if not (doubtful := self.records.awaiting(Reply.IN_DOUBT)):
            return
        page = self.client.posts()
        for entry in doubtful:
            own = (post for post in page if post.yours and post.topic_id == entry.topic_id)
            arrived = any(answers_post(post.raw, entry.post_number) for post in own)
            would_show = any(post.id <= entry.post_id for post in page)
            self._mark([entry], Reply.OWED if would_show and not arrived else Reply.SETTLED)

    def _ready_by_topic(self) -> list[tuple[list[Entry], list[Answer]]]:
        """The posts whose requests have all ended, as many as one reply can list. The others wait for the next."""
        topics: defaultdict[int, tuple[list[Entry], list[Answer]]] = defaultdict(lambda: ([], []))
        for entry in self.records.awaiting(Reply.OWED):
            preloads = self._preloads_of(entry)
            if any(preload.is_open for preload in preloads):
                continue
            if not (own := _answers(entry, preloads, self.settings)):
                self._mark([entry], Reply.SETTLED)
                continue
            entries, answers = topics[entry.topic_id]
            if not entries or len(answers) + len(own) <= MAX_LISTED:
                entries.append(entry)
                answers += own
        return list(topics.values())

    def _preloads_of(self, entry: Entry) -> tuple[Preload, ...]:
        self.require_lead()  # A missing mount must not read as a forgotten batch.
        batch = next(self.preloads.each([entry.batch_id] if entry.batch_id else []), None)
        return batch.preloads if batch else ()

    def _send(self, entries: list[Entry], answers: list[Answer]) -> None:
        self._mark(entries, Reply.IN_DOUBT)
        to_post = entries[0].post_number if len(entries) == 1 else None
        try:
            result = "sent" if self.client.reply(entries[0].topic_id, compose_reply(answers), to_post) else "held"
        except ReplyRefused as refusal:
            log.warning("Dropping a reply", cause=str(refusal))
            result = "refused"
        except ForumUnavailable as error:
            self.counters.add("forum_replies", result="failed")
            if error.retry_after:
                self._mark(entries, Reply.OWED)  # It was turned away at the door.
            raise
        self.counters.add("forum_replies", result=result)
        self._mark(entries, Reply.SETTLED)

    def _mark(self, entries: Iterable[Entry], reply: Reply) -> None:
        self.require_lead()
        for entry in entries:
            self.records.store(entry.model_copy(update={"reply": reply}))


def _answers(entry: Entry, preloads: Iterable[Preload], settings: ForumSettings) -> list[Answer]:
    explanations = {
        Decline.PLAYLIST: "Playlists aren't taken. Link each song.",
        Decline.OVER_POST_CAP: f"Over the limit of {settings.forum_songs_per_post} for one post.",
        Decline.OVER_DAY_CAP: f"Over the limit of {settings.forum_songs_per_day} a day for one person.",
    }
    answers = [Answer(preload.name, entry.post_number, _failure(preload)) for preload in preloads]
    for reason, (first, *others) in entry.declined.items():
        title = f"{len(others) + 1} requests, from {first}" if others else first
        answers.append(Answer(title, entry.post_number, explanations[reason]))
    return answers


def _failure(preload: Preload) -> str | None:
    if preload.state is PreloadState.UNSURE:
        return "The bot isn't sure which video this is. Post its link, or the provider's owner will choose."
    return None if preload.state is PreloadState.READY else preload.error or "The provider's owner cancelled it."
