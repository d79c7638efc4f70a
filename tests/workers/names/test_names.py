import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.names import Name, clean_name, karaoke_rank, with_karaoke_word
from workers.names.matching import with_singer_noted


@pytest.mark.parametrize(
    ("raw", "title", "artist"),
    [
        ("Blondie - Atomic (Karaoke Version)", "Atomic", "Blondie"),
        ("Karaoke Linger - The Cranberries *", "Linger", "The Cranberries"),
        ("KARAOKE - Blondie – Maria.mp4", "Maria", "Blondie"),
        ("ocean eyes (Made Popular By Billie Eilish) [Karaoke Version]", "ocean eyes", "Billie Eilish"),
        ('Jolene in the style of "Dolly Parton" with lyrics (no lead vocal)', "Jolene", "Dolly Parton"),
        ("Jolene (Karaoke) - Dolly Parton", "Jolene", "Dolly Parton"),
        ("Jolene by Dolly Parton Karaoke", "Jolene", "Dolly Parton"),
        ('Dolly Parton "Jolene" HD karaoke #singalong', "Jolene", "Dolly Parton"),
        ("DREAMS - Fleetwood Mac (HD Karaoke)", "DREAMS", "Fleetwood Mac"),
        ("ABBA - Waterloo (HD Karaoke)", "Waterloo", "ABBA"),
        ("I Will Survive - Gloria Gaynor (Karaoke)", "I Will Survive", "Gloria Gaynor"),
        ("Thunderstruck - AC/DC | Karaoke Version", "Thunderstruck", "AC/DC"),
        ("a-ha 🎤 Take On Me 🎤 Karaoke", "Take On Me", "a-ha"),
        ("Blue Öyster Cult - (Don't Fear) The Reaper [Karaoke]", "(Don't Fear) The Reaper", "Blue Öyster Cult"),
        ("Karaoke Piano Man - Billy Joel", "Piano Man", "Billy Joel"),
        ("Lana Del Rey - Video Games Karaoke", "Video Games", "Lana Del Rey"),
        ("Daniel - Elton John (Karaoke)", "Daniel", "Elton John"),
        ("Michael Jackson - Billie Jean l Karaoke", "Billie Jean", "Michael Jackson"),
        ("Evidências - Pedro e Paulo (Karaokê)", "Evidências", "Pedro e Paulo"),
        ("Persiana americana - Soda Stereo (Karaoke)", "Persiana americana", "Soda Stereo"),
        ("Jolene : Dolly Parton | Karaoke", "Jolene", "Dolly Parton"),
        ("Daniel: Elton John | Karaoke", "Daniel", "Elton John"),
        ("Daniel Karaoke (Elton John)", "Daniel", "Elton John"),
        ("Elton John Karaoke Daniel", "Daniel", "Elton John"),
        ("Piano Karaoke Daniel - Elton John", "Daniel [Piano]", "Elton John"),
        ("Amber (Karaoke) - 311", "Amber", "311"),
        ("#karaoke[HD]Blondie - Maria", "Maria", "Blondie"),
        ("红豆 - 王菲 KTV伴奏版", "红豆", "王菲"),
        ("王菲 红豆 伴奏", "红豆", "王菲"),
        ("Prince - 1999 Karaoke", "1999", "Prince"),
        ("Dalida - Paroles, paroles (Karaoke)", "Paroles, paroles", "Dalida"),
        ("Stephen Bishop - On and On (Karaoke Version)", "On and On", "Stephen Bishop"),
        ("Maria - Full Band Karaoke", "Maria", None),
        ("【カラオケ】糸/中島みゆき", "糸", "中島みゆき"),
        ("[TJ노래방] 밤편지 - 아이유 (TJ.12345) / TJ Karaoke", "밤편지 [TJ]", "아이유"),
        ("Hạ Trắng Karaoke Tone Nữ Nhạc Sống | Phòng Thu", "Hạ Trắng [Female Key]", None),
    ],
)
def test_finds_title_and_artist(raw, title, artist):
    assert clean_name(raw, None) == Name(title, artist)


@pytest.mark.parametrize(
    ("raw", "title"),
    [
        ("Stand by Me Karaoke", "Stand by Me"),
        ("Step by Step (Karaoke)", "Step by Step"),
        ("Blondie Karaoke Maria", "Blondie Maria"),
        ("Grease - Summer Nights - John Travolta (Karaoke)", "Grease - Summer Nights - John Travolta"),
        ("Sinatra karaoke New York", "Sinatra New York"),
        ("Tom Sawyer Karaoke (Moving Pictures)", "Tom Sawyer (Moving Pictures)"),
        ("Maria Karaoke Mr.Big", "Maria Mr.Big"),
        ("Maria - Karaoke", "Maria"),
        ("Maria - Karaoke 2", "Maria [2]"),
        ("Drake - Karaoke (Karaoke Version)", "Drake - Karaoke"),
        ("(Karaoke)", "(Karaoke)"),
        (" \u200b", "Untitled"),
    ],
)
def test_keeps_the_words_when_unsure(raw, title):
    assert clean_name(raw, None) == Name(title, None)


def test_a_channels_convention_decides_the_order():
    assert clean_name("Maria - Blondie (Karaoke)", "KaraFun Karaoke") == Name("Maria [KaraFun]", "Blondie")
    assert clean_name("Blondie - Maria (Karaoke)", "Sing King") == Name("Maria [Sing King]", "Blondie")


@pytest.mark.parametrize("raw", ["Maria (Karaoke)", "Maria - Attic Karaoke", "Attic Karaoke - Maria"])
def test_a_channel_is_not_an_artist(raw):
    assert clean_name(raw, "Attic Karaoke") == Name("Maria [Attic Karaoke]", None)


@pytest.mark.parametrize("channel", ["Blondie", "BlondieVEVO"])
def test_an_artist_may_have_a_channel(channel):
    assert clean_name("Maria - Blondie (Official Video)", channel) == Name("Maria", "Blondie")


@pytest.mark.parametrize(
    ("labels", "suffix"),
    [
        ("(Karaoke Version)", "Sing King"),
        ("(Karaoke) - Lower Key", "Lower Key, Sing King"),
        ("(Karaoke Key +2)", "Key +2, Sing King"),
        ("Karaoke (F#m)", "Key of F#m, Sing King"),
        ("| Karaoke | FEMALE KEY", "Female Key, Sing King"),
        ("(Male Key Piano Karaoke)", "Male Key, Piano, Sing King"),
        ("(Karaoke with Backing Vocals)", "Backing Vocals, Sing King"),
        ("karaoke 3 (Karaoke Version)", "3, Sing King"),
        ("(Karaoke) | Part 2", "Part 2, Sing King"),
        ("(Karaoke) (Reprise)", "Reprise, Sing King"),
        ("(Radio Edit) (Karaoke)", "Radio Edit, Sing King"),
        ("(1999 Version) Karaoke", "1999 Version, Sing King"),
        ("(Karaoke) (Spanish Version)", "Spanish, Sing King"),
        ("| Karaoke | Subscribe today", "Sing King"),
        ("[Karaoke, no backing vocals]", "No Backing Vocals, Sing King"),
    ],
)
def test_cuts_of_one_song_stay_apart(labels, suffix):
    assert clean_name(f"Blondie - Maria {labels}", "Sing King") == Name(f"Maria [{suffix}]", "Blondie")


titles = st.lists(
    st.sampled_from([" - ", "(", ")", "[", "]", '"', "|", "Karaoke ", "in the style of ", " by ", "İ", "《", "》"])
    | st.text(max_size=4)
).map("".join)


@given(titles, st.none() | titles)
def test_any_title_gives_a_name(raw, channel):
    name = clean_name(raw, channel)
    assert name.title.strip()
    assert name.artist is None or name.artist.strip()


def test_a_huge_title_is_cut_short():
    assert len(clean_name("(a " * 1_000_000, None).title) <= 300


def test_ranks_karaoke_then_backing_tracks_then_originals_then_the_rest():
    classes = [
        [("Chain Reaction (Karaokê)", None), ("Blondie - Maria", "Sing King"), ("糸 カラオケ", None)],
        [("Maria (Instrumental)", None)],
        [("Blondie - Maria (Official Video)", "Blondie"), ("Maria (Lyrics)", None)],
        [("Coach REACTS to Maria karaoke", None), ("Nonstop Karaoke", None), ("How to sing Maria", None)],
    ]
    assert [{karaoke_rank(*video) for video in videos} for videos in classes] == [{0}, {1}, {2}, {3}]


@pytest.mark.parametrize(
    ("term", "word", "expected"),
    [
        ("maria", "karaoke", "maria karaoke"),
        ("maria KARAOKÊ", "karaoke", "maria KARAOKÊ"),
        ("karaoke\u0302 maria", "Karaokê", "karaoke\u0302 maria"),
        ("beatles", "beat", "beatles beat"),
        ("糸カラオケ", "カラオケ", "糸カラオケ"),
        ("maria Minus  One", "minus one", "maria Minus  One"),
        ("maria", " ", "maria"),
    ],
)
def test_adds_the_karaoke_word_once(term, word, expected):
    assert with_karaoke_word(term, word) == expected


@pytest.mark.parametrize(
    ("title", "channel", "named"),
    [
        ("Paroles d'amour", "Dalida - Topic", "Dalida - Paroles d'amour [Original, with vocals]"),
        ("Yesterday - Live", "The Beatles - Topic", "The Beatles - Yesterday - Live [Original, with vocals]"),
        ("Adele - Hello", "Various Artists - Topic", "Adele - Hello [Original, with vocals]"),
        ("Hello (In the Style of Adele)", "ProSource - Topic", "Adele - Hello [Original, with vocals]"),
        ("Dalida - Paroles d'amour (Official Video)", "INA", "Dalida - Paroles d'amour [Original, with vocals]"),
        ("Adele - Hello (Lyrics)", "7clouds", "Adele - Hello [Lyrics, Original, with vocals]"),
    ],
)
def test_a_record_has_its_artist_and_says_if_it_shows_words(title, channel, named):
    name = with_singer_noted(clean_name(title, channel), title, channel)
    assert f"{name.artist} - {name.title}" == named
