import pytest

from roadie.model.links import Link
from roadie.preloads.lists import list_name, read_lines, read_text

ID = "-B3-xYz_09Q"


def texts(pasted):
    wishes = read_text(pasted).wishes
    assert not any(wish.problem or wish.link for wish in wishes)
    return [wish.text for wish in wishes]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("AC/DC - Thunderstruck.mp3", "AC/DC - Thunderstruck"),
        ("/music/AC/DC - Thunderstruck.mp3", "AC/DC - Thunderstruck"),
        ("Queen - Mustapha/Bicycle Race.mp3", "Queen - Mustapha/Bicycle Race"),
        ("Music/01 Toto - Africa.mp3", "Toto - Africa"),
        ("Toto - Africa [Alternative].mp4", "Toto - Africa [Alternative]"),
        ("# 9 Dream", "# 9 Dream"),
        ("1 Toto - Africa", "Toto - Africa"),
        ("Adele - Hello https://open.spotify.com/track/1", "Adele - Hello"),
        ("[Adele - Hello](https://music.example/1)", "Adele - Hello"),
        ("spotify:track:1 - Adele - Hello", "Adele - Hello"),
    ],
)
@pytest.mark.parametrize("key", ["", " key -2", " +3"])
def test_a_line_gives_its_songs_words_and_key(line, words, key):
    assert texts(line + key) == [words + key]


def test_a_number_is_dropped_only_where_the_lines_count():
    bands = ["2 Unlimited - No Limit", "3 Doors Down - Kryptonite", "50 Cent - In da Club"]
    assert texts("\n".join(bands)) == bands
    assert texts("# 9 Dream\n1 Toto - Africa") == ["# 9 Dream", "Toto - Africa"]
    assert texts("\n".join(f"{place} {band}" for place, band in enumerate(bands, start=1))) == bands


@pytest.mark.parametrize("line", [f"Africa---{ID}.mp4", f"/songs/Africa [{ID}].webm", f"youtube {ID}"])
def test_an_id_in_a_name_is_that_video(line):
    assert [wish.link for wish in read_text(line).wishes + read_lines([line])] == [Link("video", ID)] * 2


def test_one_video_in_two_keys_is_two_wishes():
    assert len(read_lines([f"youtu.be/{ID}", f"youtu.be/{ID} key -2"])) == 2


def test_a_list_is_named_after_its_first_song():
    assert list_name(read_lines(["Toto - Africa", "Halo", "Hello"])) == "Toto - Africa and 2 more"


@pytest.mark.parametrize("joint", ["; ", ", ", " / ", " + ", " | "])
def test_two_songs_on_a_line_are_both_read(joint):
    assert texts(f"Toto - Africa{joint}Adele - Hello") == ["Toto - Africa", "Adele - Hello"]


@pytest.mark.parametrize(
    "line", ["The Beatles - Hello, Goodbye - Remastered", "SC8101 - Earth, Wind & Fire - September", "Cher - A / B"]
)
def test_one_song_is_not_divided(line):
    assert texts(line) == [line]


def test_a_link_that_is_joined_to_a_name_is_another_song():
    assert [wish.text for wish in read_text(f"Toto - Africa and youtu.be/{ID}").wishes] == [
        "Toto - Africa",
        f"youtu.be/{ID}",
    ]


@pytest.mark.parametrize(
    ("line", "remark"),
    [
        (f"Toto - Africa youtu.be/{ID}", "Took the link, and not the words beside it (line 1)."),
        (f"youtu.be/{ID} https://open.spotify.com/track/1", "Left out a link to another site (line 1)."),
        ("Toto - Africa and Adele - Hello", "Took as one song what may be two (line 1)."),
        (f"youtu.be/{ID} key -2", "Dropped no lines."),
    ],
)
def test_the_note_says_what_a_line_lost(line, remark):
    assert read_text(line).note.endswith(remark)
