import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadie.model.links import ForeignLink, Link, find_links, parse_link

ID = "aB3-xYz_09Q"
LIST = "PLx0sYbCqOb8TBPRdmBHs5Iftvv9TPboYG"
VIDEO = Link("video", ID)
PLAYLIST = Link("playlist", LIST)


@pytest.mark.parametrize(
    "text",
    [
        f"https://www.youtube.com/watch?v={ID}",
        f"http://youtube.com/watch?feature=share&v={ID}&t=42s",
        f"https://www.youtube.com/watch?v={ID}&list={LIST}&index=3",
        f"https://www.youtube.com/watch?app=desktop&amp;v={ID}",
        f"HTTPS://WWW.YouTube.COM/watch?v={ID}#t=1",
        f"https://music.youtube.com/watch?v={ID}&si=abc",
        f"m.youtube.com/watch?v={ID}",
        f"youtu.be/{ID}?si=abc",
        f"https://youtu.be/{ID}&t=3",
        f"https://youtube.com/shorts/{ID}/",
        f"https://www.youtube.com/live/{ID}?feature=share",
        f"//www.youtube-nocookie.com/embed/{ID}",
        f"  <https://youtu.be/{ID}>\n",
        f"(https://youtu.be/{ID}).",
        f"Zombie: https://youtu.be/{ID} please",
        f"[Zombie](https://youtu.be/{ID})",
        VIDEO.url,
    ],
)
def test_reads_a_video_link(text):
    assert parse_link(text) == VIDEO


@pytest.mark.parametrize(
    "text",
    [
        PLAYLIST.url,
        f"music.youtube.com/playlist?list={LIST}&si=abc",
        f"https://www.youtube.com/embed/videoseries?list={LIST}",
        f"https://www.youtube.com/watch?list={LIST}",
        f"https://music.youtube.com/browse/VL{LIST}",
        f"music.youtube.com/browse/VL{LIST}/?si=abc",
    ],
)
def test_reads_a_playlist_link(text):
    assert parse_link(text) == PLAYLIST


@pytest.mark.parametrize(
    "text",
    ["", "AC/DC", "will.i.am", "will.i.am/Britney", "Mr.Brightside", "Mr.Big/Europe", "Unstoppable", "ytsearch5:x"],
)
def test_words_are_not_links(text):
    assert parse_link(text) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("https://songs.example/123", "songs.example"),
        ("songs.example/123", "songs.example"),
        ("www.songs.example", "songs.example"),
        (f"https://youtube.com.songs.example/watch?v={ID}", "songs.example"),
        (f"youtube.com@songs.example/watch?v={ID}", "songs.example"),
        (f"https://songs.example/?next=https://youtu.be/{ID}", "songs.example"),
        (f"https://yоutube.example/watch?v={ID}", "Only YouTube"),
        (f"https://songs.example\\@youtube.com/watch?v={ID}", "user name"),
        (f"https://youtube.com:8080/watch?v={ID}", "port"),
        (f"ftp://youtube.com/watch?v={ID}", "not a web link"),
        ("file:///songs/a.mp4", "not a web link"),
        ("spotify:track:abc", "Only YouTube"),
        ("https://[broken/x", "not a valid"),
        ("https://www.youtube.com/@channel", "no video or playlist"),
        ("youtube.com/results?search_query=zombie", "no video or playlist"),
        (f"https://youtu.be/{ID}x", "video id"),
        (f"https://www.youtube.com/watch?v=short&list={LIST}", "video id"),
    ],
)
def test_refuses_other_links_and_says_why(text, cause):
    with pytest.raises(ForeignLink, match=cause):
        parse_link(text)


@given(
    st.lists(st.sampled_from(["https://", "youtu.be", "/", ID, "?v=", "@", ":", "[", "%", "℀"]) | st.text(max_size=3))
)
def test_any_text_gives_a_sound_link_or_a_refusal(pieces):
    text = "".join(pieces)
    links = find_links(text)
    with contextlib.suppress(ForeignLink):
        links += filter(None, [parse_link(text)])
    assert all(parse_link(link.url) == link for link in links)


def test_finds_links_in_prose_once_each():
    post = (
        f"Try **[this](https://youtu.be/{ID})**, not https://songs.example/?u=https://youtu.be/{'c' * 11}.\n"
        f'<a href="{PLAYLIST.url}">all</a> or link:youtu.be/{"b" * 11},{VIDEO.url}!'
    )
    assert find_links(post) == [VIDEO, PLAYLIST, Link("video", "b" * 11)]
