"""The request line and its replies, on a simulated clock. Each `run` or `reply` is a fresh process."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock, call

import pytest

from poller.forum.discourse.client import ForumError, ForumUnavailable
from poller.forum.discourse.follower import Follower
from poller.forum.discourse.pacing import Stopped
from poller.forum.requests import intake
from poller.forum.requests.intake import Intake, Records
from poller.forum.requests.replier import Replier
from roadie.library.storage import Storage
from roadie.preloads.batches import Preloads
from roadie.preloads.records import PreloadState
from roadie.settings.groups import ForumSettings, StorageSettings
from sandbox.discourse import ADMIN_KEY, BOT
from sandbox.discourse.api import Response
from tests.poller.forum.simulation import HOUR, MINUTE, Simulation


class Crash(Exception):
    pass


class Club(Simulation):
    def __init__(self, folder):
        self.storage = Storage(StorageSettings(data_dir=folder))
        self.storage.create()
        super().__init__(self.storage.forum)
        self.preloads, self.counters = Preloads(self.storage), Mock()
        self.settings = ForumSettings(
            forum_api_key=ADMIN_KEY,
            forum_topics="1, 2",
            forum_categories="9",
            forum_songs_per_post=2,
            forum_songs_per_day=3,
            forum_replies=True,
        )

    def run(self, *, backfill=False):
        self.clock.stop_at = self.clock.now() + 10 * MINUTE
        line = Intake(self.settings, self._records(), self.preloads, self.counters)
        follower = Follower(self.client(), self.folder, line.handle)
        follower.backfill() if backfill else follower.follow()

    def reply(self):
        self.clock.stop_at = self.clock.now() + HOUR
        replier = Replier(self.client(), self.settings, self._records(), self.preloads, self.counters, lambda: None)
        with suppress(Stopped):
            replier.run()

    def open_batches(self):
        return sorted(map(self.preloads.get, self.preloads.open_ids()), key=lambda batch: int(batch.id.split("-")[1]))

    def wishes(self):
        return [preload.text for batch in self.open_batches() for preload in batch.preloads]

    def finish(self):
        for batch in self.open_batches():
            ended = (
                replace(it, state=PreloadState.FAILED, error="No match.")
                if "unknown" in it.text
                else replace(it, state=PreloadState.READY, title=f"{it.text} @all")
                for it in batch.preloads
            )
            self.preloads.save(replace(batch, preloads=tuple(ended)))

    def replies(self):
        return [post.raw for post in self.forum.posts if post.username == BOT]

    def _records(self):
        return Records(self.folder / "requests")


def asking(*songs):
    return "\n".join(f"request: {song}" for song in songs)


@pytest.fixture
def club(tmp_path):
    club = Club(tmp_path)
    club.forum.post(asking("from before"), dated=datetime.now(UTC) - timedelta(days=30))
    club.run()
    return club


@pytest.fixture
def served(club):
    """With one request ready, and no reply yet."""
    club.forum.post(asking("a"))
    club.run()
    club.finish()
    return club


def test_only_members_posts_in_the_listed_places_become_preloads(club):
    club.forum.post("https://youtu.be/dQw4w9WgXcQ please")
    club.forum.post(asking("in the category"), topic_id=7, category_id=9)
    club.forum.post(asking("elsewhere"), topic_id=8)
    club.forum.post(asking("the bot's own"), username=BOT)
    club.run()
    assert club.wishes() == ["https://www.youtube.com/watch?v=dQw4w9WgXcQ", "in the category"]
    assert club.counters.add.call_args_list.count(call("forum_posts")) == 4


def test_caps_hold_across_restarts_for_each_person_and_day(club):
    today = datetime.now(UTC)
    posts = [("abc", "ana", today), ("de", "ana", today), ("f", "bo", today), ("g", "ana", today + timedelta(days=1))]
    for songs, username, dated in posts:
        club.forum.post(asking(*songs), username=username, dated=dated)
        club.run()
    assert club.wishes() == list("abdfg")
    for result in ("over_post_cap", "over_day_cap"):
        club.counters.add.assert_any_call("forum_requests", 1, result=result)


def test_a_playlist_is_declined_and_takes_up_no_cap(club):
    playlist = "youtube.com/playlist?list=PLwishes000001"
    club.forum.post(f"https://{playlist}\n{asking(playlist, 'a', 'b')}")
    club.run()
    assert club.wishes() == ["a", "b"]
    club.finish()
    club.reply()
    assert "Playlists aren't taken" in club.replies()[0]


@pytest.mark.parametrize(
    "step", ["roadie.preloads.batches", "poller.forum.requests.intake", "poller.forum.discourse.cursor"]
)
def test_a_crash_before_any_write_neither_loses_nor_repeats_a_request(club, monkeypatch, step):
    club.forum.post(asking("a", "b"))
    with monkeypatch.context() as patch:
        patch.setattr(f"{step}.write_atomically", Mock(side_effect=Crash))
        with pytest.raises(Crash):
            club.run()
    club.forum.post(asking("c"))
    club.run()
    assert club.wishes() == ["a", "b", "c"]


def test_a_much_later_backfill_takes_only_what_was_never_taken_and_wakes_no_old_post(served):
    served.reply()
    for forgotten in served.storage.finished_preloads.iterdir():
        forgotten.unlink()
    served.run(backfill=True)
    assert served.wishes() == ["from before"]
    served.finish()
    served.reply()
    assert len(served.replies()) == 1


def test_posts_wait_while_too_many_batches_are_unfinished(club, monkeypatch):
    monkeypatch.setattr(intake, "MAX_OPEN_BATCHES", 2)
    for song in "abc":
        club.forum.post(asking(song))
    club.run()
    assert club.wishes() == ["a", "b"]
    club.finish()
    club.run()
    assert club.wishes() == ["c"]


def test_a_damaged_record_stops_the_line_and_is_named(served):
    (served.folder / "requests" / "2.json").write_text("{")
    with pytest.raises(ForumError, match=r"2\.json is damaged"):
        served.run()


def test_each_topic_gets_one_reply_once_its_songs_have_ended(club):
    club.forum.post(asking("a", "unknown", "c", "d"))
    club.forum.post(asking("e"), username="bo")
    club.forum.post(asking("f"), username="cy", topic_id=2)
    club.run()
    club.reply()
    assert club.replies() == []

    club.finish()
    club.reply()
    club.reply()
    assert club.replies() == [
        "Ready for the party:\n\n- `a @all` (post 2)\n- `e @all` (post 3)\n\n"
        "These couldn't be added:\n\n- `unknown` (post 2): `No match.`\n"
        "- `2 requests, from c` (post 2): `Over the limit of 2 for one post.`",
        "Ready for the party:\n\n- `f @all` (post 1)",
    ]


def test_posts_from_while_replies_were_off_are_never_answered(club):
    club.settings = ForumSettings(forum_api_key=ADMIN_KEY, forum_topics="1")
    club.forum.post(asking("a"))
    club.run()
    club.finish()
    club.reply()
    assert (len(club.preloads.finished_ids()), club.replies()) == (1, [])


@pytest.mark.parametrize("trouble", [Crash(), ForumUnavailable("timed out")])
@pytest.mark.parametrize("arrives", [True, False])
def test_a_reply_in_doubt_is_posted_exactly_once(served, monkeypatch, trouble, arrives):
    send = served._send

    def fail_once(request):
        monkeypatch.undo()
        if arrives:
            send(request)
        raise trouble

    monkeypatch.setattr(served, "_send", fail_once)
    with suppress(Crash):
        served.reply()
    served.reply()
    assert len(served.replies()) == 1


def test_a_rate_limited_reply_goes_out_later(served):
    served.api.faults.append(Response(429, headers={"Retry-After": "600"}))
    served.reply()
    turned_away, accepted = served.api.visits[-2:]
    assert (len(served.replies()), accepted.at - turned_away.at >= 600) == (1, True)


def test_a_refused_reply_is_dropped_and_blocks_no_request(served):
    served.api.keys.admin.may_reply = False
    served.reply()
    assert served.counters.add.call_args_list.count(call("forum_replies", result="refused")) == 1
    served.forum.post(asking("b"))
    served.run()
    assert served.wishes() == ["b"]
