"""Requests against results. The songs are made up, and the titles follow real channels' shapes."""

import cProfile
import pstats

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.names import Candidate, is_original, match

SONG = "Mara Voss - Paper Moon Rising (Karaoke Version)"
DECOYS = [
    "The Tin Owls - Paper Moon Rising (Karaoke Version)",
    "Mara Voss - Paper Moon (Karaoke Version)",
    "Mara Voss - Paper Moon Rising II (Karaoke Version)",
    "Mara Voss - Paper Moon Rising (Official Video)",
    "Mara Voss - Paper Moon Rising (Lower Key) Piano Karaoke",
    "Paper Moon Rising (Made Popular By Mara Voss) [Vocal Version] Karaoke",
    "Mara Voss - Paper Moon Rising - Acoustic Karaoke",
    "Mara Voss - Paper Moon Rising / Salt Road (Karaoke)",
    "Vocal coach reacts to Mara Voss - Paper Moon Rising karaoke",
]


def sure(request, *titles, **options):
    found = match(request, [Candidate(title, "Some Channel") for title in titles], **options)
    return [titles[place] for place in found.order[: found.sure]]


@pytest.mark.parametrize(
    "request_",
    [
        "Mara Voss - Paper Moon Rising",
        "paper moon rising mara voss",
        "Paper Moon Rising by Mara Voss",
        "Paper Moon Rising (Mara Voss)",
        "Mara Vos - Papre Moon Risin'",
        "MÁRA VÖSS – Paper Moon Rising karaoke please",
        "Voss - Paper Moon Rising",
        "Mara Voss, Ilo - Paper Moon Rising (feat. Ilo) - Remastered 2011",
        "mara voss ft ilo paper moon rising",
    ],
)
def test_only_the_plain_karaoke_cut_of_the_song_is_sure(request_):
    assert sure(request_, *DECOYS, SONG) == [SONG]
    assert sure(request_, *DECOYS) == []


@pytest.mark.parametrize(("wish", "place"), [("lower key", 4), ("(acoustic)", 6), ("- with guide vocals", 5)])
def test_a_variant_that_is_asked_for_is_taken_or_nothing_is(wish, place):
    assert sure(f"Mara Voss - Paper Moon Rising {wish}", SONG, *DECOYS) == [DECOYS[place]]
    assert sure(f"Mara Voss - Paper Moon Rising {wish}", SONG) == []


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("Salt and Iron - Piano Lessons Live", "Piano Lessons Live - Salt & Iron | Karaoke Version | KaraFun"),
        ("Ilo - Chain Reaction", "Ilo - Chain Reaction (Karaoke)"),
        ("Stand by Her by Ilo", 'Stand by Her in the style of "Ilo" karaoke with lyrics'),
        ("하늘 - 푸른 밤", "[TJ노래방] 푸른밤 - 하늘 / TJ Karaoke"),
        ("林小雨 - 晚風", "林小雨 Rain Lin【晚風 Night Wind】KTV 伴奏"),
        ("Туман - Поздний поезд", "Поздний поезд — Туман | Караоке"),
    ],
)
def test_names_in_any_script_or_that_look_like_labels(request_, title):
    assert sure(request_, SONG, title) == [title]


@pytest.mark.parametrize(
    "aside",
    [
        "Part II",
        "Pt. 3",
        "Reprise",
        "Minus 2 Semitones",
        "3 Semitones Up",
        "Key Down 1",
        "Half Step Down",
        "2 tonos abajo",
        "avec voix",
        "mit Gesang",
        "com voz guia",
        "con voce",
        "ボーカル入り",
        "보컬 포함",
        "met zang",
        "z wokalem",
        "с голосом",
        "Vocals Included",
    ],
)
def test_another_piece_key_or_a_singer_is_not_sure(aside):
    assert sure("Mara Voss - Paper Moon Rising", f"{SONG} ({aside})", SONG) == [SONG]


@pytest.mark.parametrize(
    "aside", ["No Lead Vocal", "Without Vocals", "With Backing Vocals", "オフボーカル", "без вокала", "ohne Gesang"]
)
def test_an_aside_about_the_voice_that_is_understood_leaves_no_doubt(aside):
    assert sure("Mara Voss - Paper Moon Rising", f"{SONG} ({aside})")


def test_a_wish_may_stand_between_the_names():
    assert sure("paper moon rising lower key mara voss", SONG, *DECOYS) == [DECOYS[4]]
    assert sure("paper moon rising mara voss", "Mara Voss - Paper Piano Moon Rising (Karaoke)") == []


@pytest.mark.parametrize("artists", ["Mara Voss, Ilo Brandt", "Ilo Brandt & Mara Voss"])
def test_the_same_artists_may_be_joined_in_any_way_when_the_song_comes_first(artists):
    assert sure(f"{artists} - Brisa", "Brisa - Mara Voss ft. Ilo Brandt | Karaoke")
    assert sure(f"{artists} - Brisa", "Brisa - Mara Voss x Ilo Brandt | Karaoke")


def test_a_middle_name_may_be_left_out():
    cuts = [f"{artist} - Salt Road (Karaoke)" for artist in ("Mara Lynn Hart", "Tom Lynn Voss", "Mara Lynn Voss")]
    assert sure("Mara Voss - Salt Road", *cuts) == cuts[2:]


def test_of_near_misses_the_closest_is_offered_first():
    cuts = [Candidate(f"{artist} - Paper Moon Rising Over Town (Karaoke)") for artist in ("The Tin Owls", "Ilo")]
    found = match("Paper Moon Rising by Ilo", cuts)
    assert (found.verdict, found.order) == ("unsure", (1, 0))


def test_a_part_is_the_same_in_any_numerals_and_the_first_needs_no_number():
    first, second = (f"Mara Voss - Salt Road (Part {number}) (Karaoke)" for number in ("1", "II"))
    assert sure("Mara Voss - Salt Road", second, first) == [first]
    assert sure("Mara Voss - Salt Road (Pt. 2)", first, "Mara Voss - Salt Road (Karaoke)", second)[0] == second


def test_a_cut_with_an_aside_that_is_not_understood_goes_after_a_plain_one():
    assert sure("Mara Voss - Paper Moon Rising", f"{SONG} (laulun kanssa)", SONG)[0] == SONG


def test_a_title_alone_is_sure_only_of_one_artist():
    assert sure("paper moon rising", DECOYS[1], SONG) == [SONG]
    assert sure("paper moon rising", DECOYS[0], SONG) == []
    assert sure("Mara Voss", SONG) == sure("Mara Voss - Paper Moon and Salt", DECOYS[1]) == []


def test_a_title_alone_is_unsure_between_two_artists():
    found = match("paper moon rising", [Candidate(title) for title in [SONG] * 3 + [DECOYS[0]] * 2])
    assert found.verdict == "unsure"
    assert not found.named


def test_the_three_verdicts():
    record = [Candidate(DECOYS[3])]
    assert match("bring snacks!!", [Candidate(SONG)]).verdict == "none"
    assert match("Mara Voss - Paper Moon Rising", record).verdict == "unsure"
    assert match("Mara Voss - Paper Moon Rising", record, word="").verdict == "sure"


def test_only_a_record_is_called_the_original():
    assert [is_original(title, "Mara Voss", "Mara Voss") for title in (DECOYS[3], SONG)] == [True, False]


@given(st.text(max_size=60), st.lists(st.text(max_size=60), max_size=4))
def test_nothing_is_ever_left_out_of_the_order(request_, titles):
    found = match(request_, [Candidate(title, title[::-1]) for title in titles])
    assert sorted(found.order) == list(range(len(titles)))
    assert found.sure <= found.near <= len(titles)


def test_plain_names_cost_no_pattern_of_their_own_and_no_folding_by_the_letter():
    """A search compares dozens of the owner's files, and those two were most of its time."""
    profile = cProfile.Profile()
    match("moon", [Candidate("Mara Voss - Blue Moon", is_karaoke=True)])
    profile.runcall(match, "moon", [Candidate("Okra Velvet - Moon Over Salt Road", is_karaoke=True)])
    called = pstats.Stats(profile).get_stats_profile().func_profiles
    assert "compare" in called
    assert not {"compile", "_fold_letter"} & called.keys()
