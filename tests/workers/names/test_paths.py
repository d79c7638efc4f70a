import pytest

from workers.names.paths import name_of_file


@pytest.mark.parametrize(
    ("path", "artist", "title", "disc"),
    [
        ("SC8101-04 - Take That - Patience.zip", "Take That", "Patience", "SC8101-04"),
        ("SC8101 - 04 - Toto - Africa.zip", "Toto", "Africa", "SC8101-04"),
        ("cb90210-11_-_Cure,_The_-_Forest,_A.cdg", "The Cure", "A Forest", "cb90210-11"),
        ("PHM0412-03 - Jolene - Parton, Dolly.cdg", "Dolly Parton", "Jolene", "PHM0412-03"),
        ("DK044-02-BLONDIE-CALL ME.cdg", "BLONDIE", "CALL ME", "DK044-02"),
        (
            "Petty, Tom & The Heartbreakers - Refugee [LG117-09].zip",
            "Tom Petty & The Heartbreakers",
            "Refugee",
            "LG117-09",
        ),
        ("Earth, Wind & Fire - September - 40412.mp4", "Earth, Wind & Fire", "September", "40412"),
        ("Louis Armstrong - Hello, Dolly.cdg", "Louis Armstrong", "Hello, Dolly", None),
        ("UB40 - Kingston Town.cdg", "UB40", "Kingston Town", None),
        ("Blink-182 - Dammit.cdg", "Blink-182", "Dammit", None),
        ("311 - Amber.cdg", "311", "Amber", None),
        ("Prince - 1999.cdg", "Prince", "1999", None),
        ("Party/07 - Toto - Rosanna (Duet) [XY Karaoke].cdg", "Toto", "Rosanna [Duet]", None),
        ("Bjo\u0308rk/03 Army Of Me.mkv", "Björk", "Army Of Me", None),
        ("Christmas/Jingle Bells.cdg", None, "Jingle Bells", None),
        ("Toto/Africa - Toto.avi", "Toto", "Africa", None),
        ("王菲-红豆(MTV)-国语-流行.mkv", "王菲", "红豆", None),
        ("Linger - The Cranberries | Karaoke Version | KaraFun.mp4", "The Cranberries", "Linger [KaraFun]", None),
    ],
)
def test_a_path_names_its_song(path, artist, title, disc):
    name = name_of_file(path)
    assert (name.artist, name.title, name.disc, name.youtube_id) == (artist, title, disc, None)


@pytest.mark.parametrize(
    "scheme", ["{}---a1B2-3d_E5f", "{} [a1B2-3d_E5f]", "{} [yt-a1B2-3d_E5f]", "a1B2-3d_E5f__Me__{}"]
)
def test_a_download_keeps_its_video_id_out_of_its_name(scheme):
    name = name_of_file(scheme.format("Blondie - Maria (Karaoke)") + ".mp4")
    assert (name.artist, name.title, name.youtube_id) == ("Blondie", "Maria", "a1B2-3d_E5f")


@pytest.mark.parametrize(
    ("path", "is_multiplex"),
    [
        ("Toto - Africa (MPX).zip", True),
        ("Toto - Africa - Multiplex.zip", True),
        ("Multiplex discs/Toto - Africa.zip", True),
        ("Non-multiplex/Toto - Africa.zip", False),
        ("Toto - Africa.zip", False),
    ],
)
def test_a_path_tells_of_multiplex(path, is_multiplex):
    name = name_of_file(path)
    assert (name.title, name.is_multiplex) == ("Africa", is_multiplex)


@pytest.mark.parametrize("path", ["", ".mp4", " - .cdg", "a/[].zip", "MPX.zip", "SC8101-04.zip", "---a1B2-3d_E5f.mp4"])
def test_a_title_is_never_empty(path):
    assert name_of_file(path).title.strip()


@pytest.mark.parametrize(
    "path",
    [
        *(f"Toto - Lea {mark}.zip" for mark in ("(w_vocals)", "[V]", "(W-Voc)", "(con guía)", "(Vocal Demo)", "Vocal")),
        *(f"Toto - Lea ({mark}).mp4" for mark in ("MV", "Audio", "Official Video")),
        "With Lead Vocals/T/Toto - Lea.zip",
    ],
)
def test_a_file_with_the_singer_says_so(path):
    assert name_of_file(path).title in ("Lea [Guide Vocal]", "Lea [Original, with vocals]")


@pytest.mark.parametrize("mark", ["(wo vocals)", "(no vocals)", "(w-o vocals)", "(Karaoke) (Official Video)"])
def test_a_file_without_the_singer_does_not(mark):
    assert name_of_file(f"Toto - Lea {mark}.mp4").title == "Lea"
