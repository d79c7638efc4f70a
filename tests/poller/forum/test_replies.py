import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from poller.forum.discourse.client import ForumUnavailable, ReplyRefused
from poller.forum.requests.reading import find_requests
from poller.forum.requests.replier import Answer, compose_reply
from tests.poller.forum.simulation import Simulation

TEXT = "Ready for the party: one song."

markup = [
    "`",
    "``",
    "\n",
    "\n\n",
    "\\",
    "@all",
    "#tag",
    "[quote]",
    "<b>",
    "**",
    "[a](b)",
    "https://youtu.be/dQw4w9WgXcQ",
]
titles = st.lists(st.sampled_from(markup) | st.text(max_size=4), max_size=8).map("".join)


@pytest.fixture
def simulation(tmp_path):
    simulation = Simulation(tmp_path)
    simulation.write(1)
    return simulation


def test_one_reply_says_what_is_ready_and_what_failed():
    answers = [Answer("Nena - 99 Luftballons", 4), Answer("Lost song", 5, "It is private."), Answer("Don`t\nStop", 5)]
    assert compose_reply(answers) == (
        "Ready for the party:\n\n- `Nena - 99 Luftballons` (post 4)\n- `Don't Stop` (post 5)\n\n"
        "These couldn't be added:\n\n- `Lost song` (post 5): `It is private.`"
    )


@given(title=titles, failure=titles)
def test_no_title_or_cause_gets_outside_its_code_span(title, failure):
    def outside_code(reply):
        tokens = [child for token in MarkdownIt().parse(reply) for child in token.children or [token]]
        return [(token.type, "" if token.type == "code_inline" else token.content) for token in tokens]

    reply = compose_reply([Answer(title, 1), Answer(title, 2, failure)])
    assert outside_code(reply) == outside_code(compose_reply([Answer("a", 1), Answer("a", 2, "b")]))
    assert find_requests(reply) == []


@pytest.mark.parametrize("answers", [[Answer("", 1)], [Answer("x" * 999, 1), Answer("x" * 999, 2, "y" * 999)] * 500])
def test_the_forum_takes_the_shortest_and_the_longest_reply(simulation, answers):
    assert simulation.client().reply(1, compose_reply(answers))


def test_a_reply_may_wait_for_a_moderator(simulation):
    simulation.api.replies_need_approval = True
    assert simulation.client().reply(1, TEXT) is False
    assert simulation.api.awaiting_approval == [TEXT]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [(["Short"], "20 to"), ([TEXT, TEXT], "repeats"), ([f"{TEXT} {number}" for number in range(4)], "in a row")],
)
def test_a_refused_reply_gives_the_forums_reason(simulation, texts, cause):
    client = simulation.client()
    for text in texts[:-1]:
        client.reply(1, text)
        simulation.clock.sleep(5)
    with pytest.raises(ReplyRefused, match=f"422: .*{cause}"):
        client.reply(1, texts[-1])


def test_a_reply_too_soon_can_be_sent_later(simulation):
    client = simulation.client()
    client.reply(1, TEXT)
    with pytest.raises(ForumUnavailable) as raised:
        client.reply(1, TEXT + " And another.")
    simulation.clock.sleep(raised.value.retry_after)
    assert client.reply(1, TEXT + " And another.")


def test_a_key_that_may_not_reply_still_reads(simulation):
    simulation.api.keys.admin.may_reply = False
    client = simulation.client()
    with pytest.raises(ReplyRefused, match="403"):
        client.reply(1, TEXT)
    assert len(client.posts()) == 1
