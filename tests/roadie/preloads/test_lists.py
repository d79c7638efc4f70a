import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadie.model.links import Link
from roadie.preloads import lists
from roadie.preloads.columns import UnclearColumns
from roadie.preloads.lists import MAX_BYTES, MAX_LINES, MAX_WISHES, SongListError, Wish, file_text, read_lines

ID = "aB3-xYz_09Q"
VIDEO = Link("video", ID)
SONGS = ["Earth, Wind & Fire - September", "Beyoncé - Halo", "Prince - 1999"]
PLAIN = "\n".join(SONGS)
ROWS = '"Earth, Wind & Fire",September\nBeyoncé,Halo\nPrince,1999\n'
TABBED = "Earth, Wind & Fire\tSeptember\nBeyoncé\tHalo\nPrince\t1999\n"
EXPORTED = (
    '"Track URI","Track Name","Artist Name(s)","Album Image URL"\n'
    '"spotify:track:a","September","Earth, Wind & Fire","https://art.example/a"\n'
    '"spotify:track:b","Halo","Beyoncé",""\n"spotify:track:c","1999","Prince",""\n'
)


def read_file(data, name):
    return lists.read_text(file_text(data, name), name).wishes


def read_text(text):
    return lists.read_text(text).wishes


def texts(wishes):
    assert [wish.problem for wish in wishes] == [None] * len(wishes)
    return [wish.text for wish in wishes]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_reads_a_file_however_it_was_saved(encoding, line_end):
    assert texts(read_file(PLAIN.replace("\n", line_end).encode(encoding), "songs.txt")) == SONGS


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        ROWS,
        TABBED,
        EXPORTED,
        "Artist,Title\n" + ROWS + ",\nTotal,3\n",
        "sep=;\n" + TABBED.replace("\t", ";"),
        "Party;\n;\nINTERPRÈTE;Titre \n" + TABBED.replace("\t", ";"),
        "Party,\n,\n" + ROWS,
        "Artist,What to sing\n" + ROWS,
        "Song\n" + PLAIN,
        '"Earth, Wind & Fire - September"\nBeyoncé - Halo\nPrince - 1999',
        'Name,Song,Artist\nA,September,"Earth, Wind & Fire"\nB,Halo,Beyoncé\nC,1999,Prince',
    ],
)
def test_reads_a_csv_in_any_layout(content):
    assert texts(read_file(content.encode(), "Songs.CSV")) == SONGS


@pytest.mark.parametrize(
    "pasted",
    [
        TABBED,
        EXPORTED,
        "Name\tArtist\tTime\nSeptember\tEarth, Wind & Fire\t215\nHalo\tBeyoncé\t261\n1999\tPrince\t379",
        "\n".join(f"{number}\t{song}\t3:45" for number, song in enumerate(SONGS)),
        "1. {}\n2) {}\n03 - {}".format(*SONGS),
        "```\n# Party\n- {}\n\n• {}\n---\n* [ ] {}\n```".format(*SONGS),
        "\ufeff" + unicodedata.normalize("NFD", PLAIN).replace(" ", "\u00a0"),
        f"{PLAIN}\n{PLAIN.upper()}",
        "\x1b[32m1. {}\x1b[0m\n\x1b[1;38;5;208m{}\x1b[m\x1b[K\n{}\x1b(B\x1b[m\n\x1b[0m".format(*SONGS),
    ],
)
def test_reads_a_pasted_list_in_any_layout(pasted):
    assert texts(read_text(pasted)) == SONGS


@pytest.mark.parametrize("line", ["311 - Amber", "50 Cent - In da Club", "#1 Crush", "*NSYNC - Pop", SONGS[0]])
@pytest.mark.parametrize("name", ["songs.txt", "songs.csv"])
def test_leaves_names_that_look_like_list_syntax(line, name):
    assert texts(read_file(line.encode(), name)) == [line]


def test_a_stray_quote_spoils_no_other_row():
    assert texts(read_file(b'Artist,Title\nBowie,"Heroes\nPrince,1999\n', "a.csv")) == ['Bowie - "Heroes', SONGS[2]]


def test_drops_colour_codes_from_arguments_and_files():
    line = f"\x1b[32m{SONGS[2]}\x1b[0m"
    assert texts(read_lines([line])) == texts(read_file(line.encode(), "songs.txt")) == [SONGS[2]]


@pytest.mark.parametrize("header", ["Artist,Title,Link", "Artist,What to sing"])
def test_a_row_with_an_artist_and_no_title_is_a_bad_line(header):
    table = f"{header}\nPrince,\nPrince\nPrince,1999\n,Prince\nPrince,,{VIDEO.url}\nBeyoncé - Halo,\n"
    first, second, *good = read_file(table.encode(), "songs.csv")
    assert [(wish.line, wish.text) for wish in (first, second)] == [(2, "Prince"), (3, "Prince")]
    assert "an artist but no title" in first.problem
    assert second.problem == first.problem
    assert texts(good) == [SONGS[2], "Prince", VIDEO.url, SONGS[1]]


def test_reads_a_column_of_video_ids():
    export = f"Playlist Id,Title\nPLabc,Party\n\nVideo Id,Time Added\n{ID},2024-01-05\n#NAME?,2024-01-06\n"
    good, mangled = read_file(export.encode(), "party.csv")
    assert (good.line, good.link) == (5, VIDEO)
    assert mangled.problem


def test_a_rows_youtube_link_wins_over_its_words():
    wishes = read_text(f"Title\tURL\nHalo\t{VIDEO.url}\nMaria\thttps://songs.example/1\n")
    assert wishes == [Wish(2, VIDEO.url, VIDEO, None), Wish(3, "Maria", None, None)]


def test_reads_an_m3u_playlist():
    playlist = f"#EXTM3U\n#EXTINF:215,{SONGS[0]}\na.mp3\nC:\\Music\\{SONGS[1]}.flac\n#EXTINF:-1,Maria\n{VIDEO.url}\n"
    assert texts(read_file(playlist.encode(), "party.m3u8")) == [*SONGS[:2], VIDEO.url]


def test_a_bad_line_stops_no_other():
    foreign, long, link, words = read_lines(["https://songs.example/1", "la " * 100, f"youtu.be/{ID}", "1. Outside"])
    assert "songs.example" in foreign.problem
    assert "200 characters" in long.problem
    assert link == Wish(3, f"youtu.be/{ID}", VIDEO, None)
    assert words == Wish(4, "1. Outside", None, None)


def test_each_link_on_a_line_is_wished_once():
    wishes = read_text(f"{VIDEO.url},https://youtu.be/{'b' * 11}\nyoutu.be/{ID}")
    assert [wish.link.id for wish in wishes] == [ID, "b" * 11]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04\x14\x00", "spreadsheet"),
        (b"{\\rtf1 Halo}", "rich text"),
        (bytes(range(256)) * 4, "not text"),
        (b'<?xml version="1.0"?><plist/>', "XML"),
    ],
)
def test_refuses_a_file_that_is_not_a_list(data, cause):
    with pytest.raises(SongListError, match=f"^songs is .*{cause}"):
        read_file(data, "songs")


def test_refuses_a_list_past_a_limit():
    songs = [f"Song {number}" for number in range(MAX_WISHES)]
    assert len(read_lines(songs)) == MAX_WISHES
    with pytest.raises(SongListError, match="5,000 songs"):
        read_lines([*songs, "One more"])
    with pytest.raises(SongListError, match="MB"):
        read_file(bytes(MAX_BYTES + 1), "songs.txt")
    with pytest.raises(SongListError, match="lines"):
        read_text("\n" * MAX_LINES)


@given(
    st.lists(st.sampled_from(["\n", "\t", ",", ";", '"', "sep=", "Title", "Video ID", "#EXTINF"]) | st.text(max_size=3))
)
def test_any_pasted_text_gives_wishes_of_one_line(pieces):
    with suppress(UnclearColumns):
        assert all(len(wish.text.splitlines()) == 1 for wish in read_text("".join(pieces)))


@pytest.mark.parametrize(
    ("row", "song"),
    [
        ("Taylor Swift,22", "Taylor Swift - 22"),
        ("1,Taylor Swift,22,3:52", "Taylor Swift - 22"),
        ("Toto,Africa,1982", "Toto - Africa"),
        ("Toto - Africa,1982", "Toto - Africa"),
        ("Africa,4:55", "Africa"),
    ],
)
def test_a_lone_row_keeps_a_numeric_title(row, song):
    assert texts(read_file(row.encode(), "songs.csv")) == [song]


def test_reads_a_mac_roman_csv_and_says_that_it_guessed():
    text = "Artist,Title\rCéline Dion,Pour que tu m'aimes encore\rBjörk,Jóga\rMötley Crüe,Home Sweet Home\r"
    assert file_text(data := text.encode("mac_roman"), "a.csv") == text
    assert "“Céline”" in lists.doubt_about_accents(data, text)
    assert file_text(text.encode("cp1252"), "a.csv") == text
    assert [lists.doubt_about_accents(text.encode(it), text) for it in ("utf-8-sig", "utf-16")] == ["", ""]
