import pytest

from roadie.preloads.lists import read_text

SAID = ["Good luck babe", "lol", "can I do Toto - Africa pls", "<Media omitted>", "Hello"]


def songs(text):
    return [wish.link.id if wish.link else wish.text for wish in read_text(text).wishes]


def said(message):
    return songs(f"[21:03] Jess: {message}")


@pytest.mark.parametrize(
    "shape",
    [
        "[21:03] Jess: {}",
        "[31/12/2026, 21:03:12] Jess Miller: {}",
        "\u200e[12/31/26, 9:03:12\u202fPM] ~ Jess: {}",
        "12/31/26, 9:03 PM - Jess: {}",
        "31.12.26, 21:03 - +49 171 2345678: {}",
        "31/12/26, 9:03 p. m. - José: {}",
        "[21:03, 31/12/2026] Jess: {}",
        "[2026-12-31 21:03:12] Jess: {}",
        "[9:03 PM]Jess: {}",
        "[21:03] <jess> {}",
        "Jess, [31.12.2026 21:03]\n{}\n",
        "Jess, [Dec 31, 2026 at 9:03 PM]:\n{}",
        "Jess — Today at 9:03 PM\n{}",
        "Jess — 12/31/2026 9:03 PM\n{}",
        "Jess — 21:03\n{}",
        "Jess Miller  9:03 PM\n{}",
        "Jess Miller  [9:03 PM]\n{}",
        "Jess Miller\n  9:03 PM\n{}",
    ],
)
def test_a_chat_gives_its_songs_and_counts_its_chatter(shape):
    text = "\n".join(map(shape.format, SAID))
    assert songs(text) == ["Good luck babe", "Toto - Africa", "Hello"]
    assert "2 of chatter" in read_text(text).note


def test_the_messengers_own_lines_are_chatter_and_a_message_may_have_several_lines():
    text = "```\n1/2/26, 9:00 PM - Tom added Jess\n1/2/26, 9:03 PM - Jess: Halo\nQueen: Mustapha\n"
    assert songs(text) == ["Halo", "Queen: Mustapha"]


@pytest.mark.parametrize(
    "message",
    [
        *["hahaha", "Hi everyone!", "ok thanks", "😂😂", "image omitted", "This message was deleted", "hello all"],
        *["what time does it start?", "Messages and calls are end-to-end encrypted. Tap to learn more."],
    ],
)
def test_chatter_is_dropped(message):
    assert said(message) == []


@pytest.mark.parametrize(
    "title",
    [
        *["Thank You", "Hey Jude", "I Want It That Way", "Can I Get a Witness", "I'd Do Anything for Love", "Sorry"],
        *["Please Please Please", "I Wanna Dance with Somebody", "No Scrubs", "Africa -2", "Stand by Me"],
        *["Simon and Garfunkel - The Boxer", "Hello (Live)"],
    ],
)
def test_a_title_that_sounds_like_talk_stays(title):
    assert said(title) == [title]


@pytest.mark.parametrize(
    "message", ["I'll sing Halo 🎤", "hey, could you please add Halo?", "put me down for Halo, thx"]
)
def test_a_lead_in_is_no_part_of_the_song(message):
    assert said(message) == ["Halo"]


def test_a_message_may_ask_for_two_songs_or_give_a_link():
    assert said("Africa by Toto and Halo by Beyoncé") == ["Africa by Toto", "Halo by Beyoncé"]
    assert said("can I do https://youtu.be/aB3-xYz_09-") == ["aB3-xYz_09-"]


@pytest.mark.parametrize(
    "text",
    [
        "Queen: Bohemian Rhapsody\nQueen: Mustapha\nAdele: Hello",
        "Toto - Africa 4:55\nHalo\nHello — 4:10\nWaterloo",
        "Africa [4:55]\nHalo\nHello [4:10]\nWaterloo",
        "[00:00] Queen: Mustapha\n[03:01] Adele: Hello",
        "5:15\nHalo\nHello",
        "Karaoke night 8:00 PM\nHalo\nHello",
    ],
)
def test_an_ordinary_list_is_no_chat(text):
    assert songs(text) == text.splitlines()
