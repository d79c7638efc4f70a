import pytest

from roadie.preloads.columns import Choice, UnclearColumns
from roadie.preloads.lists import read_text

HELLOS = ["Adele - Hello", "Lionel Richie - Hello"]
IDS = ["aB3-xYz_09Q", "-k9PqL2mZx4"]
UNCLEAR = "Wer,Was,Von wem\nAnna,Hello,Adele\nBen,Hello,Lionel Richie\n"


def songs(text, name="songs.csv", **choice):
    wishes = read_text(text, name, Choice(**choice)).wishes
    assert not any(wish.problem for wish in wishes)
    return [wish.link.id if wish.link else wish.text for wish in wishes]


def table(header, row):
    guests = [("Anna", "Adele"), ("Ben", "Lionel Richie")]
    return "\n".join([header, *(row.format(guest=guest, artist=artist) for guest, artist in guests)])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        *((header, "Hello,{artist}") for header in ["Song Title,Artist/Band", "Song,Original Artist", "Song,By"]),
        *((header, "Hello,{artist}") for header in ["Tytuł,Wykonawca", "曲名,歌手名", "Track,Made famous by"]),
        *((header, "Hello,{artist}") for header in ["Songtitel,Künstlername", "Name,Artist", "Song,Track Artist"]),
        ("Name,Song Request,Artist", "{guest},Hello,{artist}"),
        ("Singer,Song,Original Artist", "{guest},Hello,{artist}"),
        ("Requested by,Song,Performed by", "{guest},Hello,{artist}"),
        ("Nombre,Canción,Cantante", "{guest},Hello,{artist}"),
        ("Singer,Song", "{guest},{artist} - Hello"),
        ("Name,Request", "{guest},{artist} - Hello"),
        ("Who's singing?,Song,Who is it by?", "{guest},Hello,{artist}"),
        ("Track,Name,Artist", "7,Hello,{artist}"),
        ("Timestamp,Your name,What song would you like to sing?", "1/5/2026 20:01:02,{guest},{artist} - Hello"),
        ("Timestamp,Your name,What song?,Who sings it?", "2026/01/05 8:01:02 PM GMT+1,{guest},Hello,{artist}"),
        ("Your name,What will you sing?,Who sang it originally?", "{guest},Hello,{artist}"),
        ("Zeitstempel,Dein Name,Welches Lied?,Interpret", "05.01.2026 20:01:02,{guest},Hello,{artist}"),
        ("#,Album Artist,Title,Artist", "7,Various,Hello,{artist}"),
        ("Name,Artist,Album,Kind", "Hello,{artist},Hits,AAC audio file"),
        ("Α,Β,Γ,Δ,Ε", "spotify:track:1,Hello,spotify:artist:1,{artist},Hits"),
    ],
)
@pytest.mark.parametrize(("delimiter", "name"), [(",", "a.csv"), (";", "a.csv"), ("\t", ""), (",", "")])
def test_finds_the_title_and_the_artist(header, row, delimiter, name):
    assert songs(table(header, row).replace(",", delimiter), name) == HELLOS


@pytest.mark.parametrize(
    "first",
    [
        "Goo Goo Dolls,Name",
        "Meghan Trainor,Title",
        "Blur,Song 2",
        "Travis,Sing",
        "Elton John,Your Song",
        "The Band,Time",
        "OneRepublic,Counting Stars",
        "Steve Miller Band,Song for You",
    ],
)
def test_a_first_row_with_a_headings_word_is_a_song(first):
    assert songs(f"{first}\nAdele,Hello") == [first.replace(",", " - "), HELLOS[0]]


@pytest.mark.parametrize("above", ["", "Adele\tHello\n"])
def test_a_number_can_be_a_title(above):
    assert songs(f"{above}Prince\t1999\nTaylor Swift\t22", "")[-2:] == ["Prince - 1999", "Taylor Swift - 22"]


@pytest.mark.parametrize(
    "above", ["", "ID de vídeo,Marca\n", "Идентификатор видео,Время\n", "A,B\nPL1,x\n\n動画 ID,時\n"]
)
def test_video_ids_are_known_by_their_look(above):
    assert songs(above + "".join(f"{each},2026-01-02T10:00:00+00:00\n" for each in IDS)) == IDS


@pytest.mark.parametrize("pasted", ["Adele - Hello\nSing, Sing, Sing", "Wish\nHello", "Hello, Dolly\nAfrica, 3:45"])
def test_plain_lines_are_not_taken_for_headings(pasted):
    assert songs(pasted, "") == pasted.splitlines()


@pytest.mark.parametrize("above", ["Artist,Title", "Adele,Hello\nToto,Africa"])
def test_an_unquoted_comma_stays_in_its_name(above):
    assert songs(f"{above}\nEarth, Wind & Fire,September")[-1] == "Earth, Wind & Fire - September"


def test_an_escaped_comma_is_a_comma():
    assert songs('Title,Artist\nSeptember,"Earth\\, Wind & Fire"') == ["Earth, Wind & Fire - September"]


def test_a_key_column_ends_the_words():
    assert songs("Song,Artist,Key\nHello,Adele,-2\nHello,Adele,0") == ["Adele - Hello key -2", HELLOS[0]]


@pytest.mark.parametrize("heading", ["Key", "Semitones"])
def test_a_key_is_read_as_people_and_spreadsheets_write_it(heading):
    cells = ["original", "–1", "2", "down 3", "4 semitones up", "F#m", "Ab"]
    text = "\n".join([f"Song,Artist,{heading}", *(f"Hello,Adele,{cell}" for cell in cells)])
    assert songs(text) == [HELLOS[0] + key for key in ("", " key -1", " key +2", " key -3", " key +4", "", "")]


def test_keys_with_no_sign_among_them_may_be_an_exports_pitch_classes():
    assert songs("Song,Artist,Key\nHello,Adele,5\nHello,Lionel Richie,9") == HELLOS


@pytest.mark.parametrize("row", ["{guest}\t{artist} - Hello", "{artist} - Hello\t{guest}"])
def test_without_headings_a_guest_beside_a_whole_name_is_no_artist(row):
    assert songs(table("", row), "") == HELLOS


def test_pasted_rows_with_commas_are_read_as_their_file_is():
    assert songs(table("", "{artist},Hello"), "") == HELLOS
    assert songs("10,000 Maniacs - Verdi Cries\nABBA - Money,Money,Money", "")[0] == "10,000 Maniacs - Verdi Cries"
    with pytest.raises(UnclearColumns):
        songs(UNCLEAR, "")


def test_rows_that_differ_in_an_unknown_column_are_both_kept():
    assert songs("Song,Artist,Mood\nHello,Adele,slow\nHello,Adele,fast\nHello,Adele,fast") == [HELLOS[0]] * 2


@pytest.mark.parametrize(
    "text",
    [
        UNCLEAR,
        table("Song,Who", "Hello,{guest}"),
        table("Song,Xyz", "Hello,{artist}"),
        table("Singer,Song", "{guest},Hello"),
        table("Name,Song 1,Song 2", "{guest},Hello,Skyfall"),
        table("Name,Xyz,Artist", "{guest},Hello,{artist}"),
        "Africa,1982\nHello,2015",
    ],
)
def test_refuses_to_guess(text):
    with pytest.raises(UnclearColumns, match="Its columns are"):
        songs(text)


def test_the_owner_chooses_by_heading_or_number():
    assert songs(UNCLEAR, title="was", artist="Von wem") == HELLOS
    assert songs(table("Song,Xyz", "Hello,{artist}"), title="1", artist="2") == HELLOS
    assert songs("Sia,Title\nAdele,Hello", has_headings=False) == ["Sia - Title", HELLOS[0]]
    with pytest.raises(UnclearColumns, match="no column “9”"):
        songs(UNCLEAR, title="9")


def test_the_note_accounts_for_every_column_and_row():
    text = "Party\nName,Song,By\nAnna,Hello,Adele\nBen,Hello,Adele\nCy,,\n# later\n"
    assert read_text(text, "a.csv").note == (
        "Read 1 song. Took the title from “Song”, artist from “By”. Not used: “Name”. Dropped 5 rows: "
        "1 above the table (line 1), 1 of headings (line 2), 1 of comments (line 6), 1 repeated (line 4), "
        "1 with no song (line 5)."
    )


@pytest.mark.parametrize("header", ["Singer,Song", "Performer,Title", "Cantante,Canción", "Singer,Song,Table"])
@pytest.mark.parametrize("guest", ["Jessica Miller", "tom o'brien", "Nguyễn Văn An", "Anna & Ben"])
def test_a_singer_who_may_be_a_guest_is_asked_about(header, guest):
    text = (
        f"{header}\n{guest},Hello,4\n{guest},Africa,7"
        if "Table" in header
        else f"{header}\n{guest},Hello\n{guest},Africa"
    )
    with pytest.raises(UnclearColumns, match="or the guests"):
        songs(text)
    assert songs(text, title="2") == ["Hello", "Africa"]


@pytest.mark.parametrize("text", ["Singer,Song,Genre\nAdele,Hello,Pop", "Singer,Song\nAdele,Hello\nThe Killers,Human"])
def test_a_songbooks_singer_is_the_artist(text):
    assert songs(text)[0] == HELLOS[0]


def test_a_key_may_be_just_lower_or_higher_and_any_other_is_named():
    text = f"Song,Key\nHello,Lower\nHalo,a bit higher\nyoutu.be/{IDS[0]},lower\nAfrica,F#m\nHuman,original"
    reading = read_text(text, "a.csv")
    wanted = ["Hello lower key", "Halo higher key", f"youtu.be/{IDS[0]} key -2", "Africa", "Human"]
    assert [wish.text for wish in reading.wishes] == wanted
    assert reading.note.endswith(
        "(line 1). Kept the original key, since “F#m” is no change that Roadie knows (line 5)."
    )


def test_a_rows_second_link_is_a_song_too():
    assert songs(f"Song,Link,Other\nHello,youtu.be/{IDS[0]},youtu.be/{IDS[1]}") == IDS
