import time

import pytest

from poller.forum.requests.reading import Search, find_requests
from roadie.model.links import Link

URL = "https://youtu.be/dQw4w9WgXcQ"
VIDEO = Link("video", "dQw4w9WgXcQ")
LINE = "request: ABBA - SOS"
SONG = Search("ABBA - SOS")


@pytest.mark.parametrize(
    "raw",
    [
        LINE,
        "Request:ABBA  -\N{NO-BREAK SPACE}SOS ",
        "Hello!\r\nREQUEST : ABBA - SOS\r\nThanks",
        "**Request:** ABBA - SOS",
        "**request: ABBA - SOS**",
        "Song request：ABBA \\- SOS",
        f"@roadie {LINE}",
        "@roadie, @dj.bot: **Request:** ABBA - SOS",
        f":microphone: {LINE} :heart::+1: :wave:t3:",
        f"- {LINE}",
        f"1. Friday\n    - {LINE}",
        f"- Friday\n\n    {LINE}",
        f"My wishes\n    {LINE}",
        f"My wishes\n2. {LINE}",
        f"Hello\\\n{LINE}",
        f"{LINE}\nrequest: abba - sos",
        f"{LINE} https://example.com/sos",
    ],
)
def test_a_request_line_is_found_as_people_type_it(raw):
    assert find_requests(raw) == [SONG]


@pytest.mark.parametrize("raw", [URL, f"Try [this]({URL})!", f"<{URL}>", f"request: Rick Astley {URL}", f"\\`{URL} `"])
def test_a_link_is_one_request(raw):
    assert find_requests(raw) == [VIDEO]


@pytest.mark.parametrize("video_id", ["dQw4w9WgXcQ", "dQw4w9WgXc_"])
@pytest.mark.parametrize(
    "raw",
    ["https://youtu.be/{}", "_https://youtu.be/{}_", "__youtu.be/{}__.", "_try https://youtube.com/watch?v={}_"],
)
def test_emphasis_is_no_part_of_a_links_id(raw, video_id):
    assert find_requests(raw.format(video_id)) == [Link("video", video_id)]


def test_colons_in_a_title_are_no_emoji():
    assert find_requests("request: The Cure - 10:15:00 Re:mix:") == [Search("The Cure - 10:15:00 Re:mix:")]


def test_requests_keep_their_order():
    assert find_requests(f"{LINE}\n{URL}\nrequest: Toto - Africa\n{URL}") == [SONG, VIDEO, Search("Toto - Africa")]


@pytest.mark.parametrize(
    "raw",
    ["", "request:", "My request: be on time", "requests: none", f"# {LINE}", f"`x` {LINE}", "request: " + "la " * 100],
)
def test_other_text_is_no_request(raw):
    assert find_requests(raw) == []


@pytest.mark.parametrize("wish", [URL, "request: Toto - Africa"])
@pytest.mark.parametrize(
    "wrapping",
    [
        '[quote="ana, post:2, topic:7"]\n{}\n[/quote]',
        '[quote="bob [admin], post:1"]\n{}\n[/quote]',
        "[QUOTE]{}[/QUOTE]",
        "[quote]\n[quote]\ninner\n[/quote]\n{}\n[/quote]",
        "[quote]\n> {}\n[/quote]",
        "[quote]\n`[/quote]`\n{}\n[/quote]",
        "<blockquote>\n{}\n</blockquote>",
        "> {}",
        "> She said\n{}",
        "- > {}",
        "> a\n>\n    {}",
        "```text\n\n{}\n```",
        "````\n```\n{}\n````",
        "~~~\n```\n{}\n~~~",
        "- ```\n  {}\n  ```",
        "[code]\n{}\n[/code]",
        "    {}",
        "Like so:\n\n\t{}",
        "# Like so\n    {}",
        "- Like so:\n\n      {}",
        "`{}`",
        "``a ` {}``",
        "```{}```",
        "`a\n{}\nb`",
    ],
)
def test_quotes_and_code_are_ignored_but_not_what_follows(wrapping, wish):
    assert find_requests(f"{wrapping.format(wish)}\n\n{LINE}") == [SONG]


@pytest.mark.parametrize(
    "before", ["[quote]", "[/quote]", "`[quote]`", "It`s time", "[quote]\n> a\n[/quote]", "> a\n>"]
)
def test_stray_markup_hides_nothing(before):
    assert find_requests(f"{before}\n{LINE}") == [SONG]


def effort(posts):
    """The processor's time, which other processes don't lengthen."""
    began = time.thread_time()
    assert all(find_requests(f"{LINE}\n\n{post}") == [SONG] for post in posts)
    return time.thread_time() - began


@pytest.mark.parametrize(
    "unit",
    [
        *("[quote]", "[quote=", "[/quote]", "<code ", "` `` ", "`", "\\", "- ", " ", "*", "request:", "a."),
        *("> a\n", "> # a\nb\n", "- la la la\n"),
    ],
)
def test_a_hostile_post_costs_no_more_than_its_pieces(unit):
    # A quadratic step makes the whole up to 64 times dearer.
    pieces = [unit * (1000 // len(unit))] * 64
    assert effort(["".join(pieces)]) < 5 * effort(pieces) + 0.1
