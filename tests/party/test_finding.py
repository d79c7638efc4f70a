"""A guest finds the song, in a collection with duplicates, folders and several scripts."""

from dataclasses import replace
from zipfile import ZipFile

import pytest

from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.keys import key_id
from sandbox.cluster import wait_until
from sandbox.collection import ffmpeg, write_pair, write_shelves
from sandbox.youtube.catalogue import video_id
from sandbox.youtube.moods import Mood
from tests.support import DONE, PATIENCE, quick_cluster, run_here

DISCS = ("CB1001", "SF2002", "SC3003", "DK4004", "MM5005", "PH6006")
QUEEN = [
    *("Killer Queen", "Radio Ga Ga", "Bohemian Rhapsody", "Innuendo", "Bicycle Race", "Flash", "Save Me"),
    *("Somebody to Love", "Under Pressure", "We Will Rock You", "I Want It All", "Play the Game"),
]
TURNED = {"Rosanna": "Toto", "Hold the Line": "Toto", "Barracuda": "Heart", "Skyfall": "Adele", "Maniac": "Sembello"}
PATHS = [
    *(f"{disc}/{disc}-{at:02} - Queen - {title}.zip" for disc in DISCS for at, title in enumerate(QUEEN, start=1)),
    *(f"{disc}/{disc}-13 - ABBA - Dancing Queen.zip" for disc in DISCS),
    *(f"{disc}/{disc}-14 - Adele - Hello.zip" for disc in DISCS),
    *(f"Misc/Band {number} - Hello Number {number}.zip" for number in range(70)),
    *(f"Misc/Heart - Alone {mark}.zip" for mark in ("(w-vocals)", "(wvocal)", "(Vocal)")),
    *(f"Backwards/{title} - {artist}.zip" for title, artist in TURNED.items()),
    *("Misc/Perfume Genius - Queen.zip", "Misc/Richie, Lionel - Hello.zip", "Misc/Toto - Africa.zip"),
    *(
        "Misc/ZZ9001-01 - Heart - Alone.zip",
        "Misc/Heart - Alone (Official Video).mp4",
        "Misc/Heart - Never (Vocal).zip",
    ),
    *("Misc/Journey - Don't Stop Believin'.zip", "Misc/Journey - Dont Stop Believing.zip"),
    *("Misc/Bon Jovi - Livin' on a Prayer.zip", "Misc/Guns N' Roses - Sweet Child o' Mine.zip"),
    *("KTV/周杰伦-晴天.zip", "KTV/鄧麗君-月亮代表我的心-國語-流行.zip", "KTV/200017_台語_江蕙_家後_VL.MKV"),
    *("Disney/Idina Menzel - Let It Go.zip", "1980's/a-ha - Take On Me.zip", "Duets/Sonny & Cher - I Got You Babe.zip"),
    *("Misc/Van Halen - Jump.zip", "Misc/Lazer - Jump Up 2.zip", "Pop/Chordettes - Lollipop.zip"),
    *("KTV/A-Lin - 有一種悲傷.zip", "KTV/王菲-国语-红豆.zip", "Misc/Toto - Memphis, Tennessee.zip"),
    *("Misc/Twisted Sister - We're Not Gonna Take It.zip", "Misc/AC-DC - Jailbreak.zip", "Pop/ACDC - Jailbreak.zip"),
    *("Odd/Wombat - Kettle.zip", "Odd/Walrus - Teapot.zip"),
]


@pytest.fixture(scope="module")
def shared_party(processes, tmp_path_factory):
    write_shelves(folder := tmp_path_factory.mktemp("karaoke"), PATHS, 2)
    graphics, sound = write_pair(folder / "made", 2)
    with ZipFile(folder / "XY7007-03.zip", "w") as archive:
        for part in (graphics, sound):
            archive.write(part, f"XY7007-03 - Blondie - Maria{part.suffix}")
    ffmpeg("-i", sound, "-metadata", "title=Atomic", "-metadata", "artist=Blondie", folder / "XY7007-04.mp3")
    graphics.rename(folder / "XY7007-04.cdg")
    with quick_cluster(ROADIE_COLLECTION=str(folder), ROADIE_PREFER_DISCS="sc, SF") as cluster:
        cluster.run_roles("fetch", "search")
        wait_until(lambda: cluster.redis.exists("roadie:collection:report"), "the first scan")
        yield cluster


@pytest.fixture
def cluster(party):
    return party


def rows(cluster, term):
    return cluster.letsdj.search(term).wait(PATIENCE)["results"]


def names(cluster, term):
    return [f"{it.get('artist')} - {it['title']}" for it in rows(cluster, term)]


def songs(cluster, term):
    return [name.partition(" [")[0] for name in names(cluster, term)]


def line(services, text):
    return services.ask(Job(purposes.LINE, text, timeout_seconds=PATIENCE))


def test_an_artists_songs_come_first_with_one_row_each_from_the_preferred_disc(cluster):
    found = names(cluster, "queen")
    assert {name.partition(" [")[0] for name in found[:12]} == {f"Queen - {title}" for title in QUEEN}
    assert all("[SC3003-" in name for name in found[:12])
    assert found[12:14] == ["Perfume Genius - Queen", "ABBA - Dancing Queen [SC3003-13]"]
    assert len(found) == 50


def test_exact_titles_come_first_and_a_list_asks_which_is_meant(cluster, services):
    assert songs(cluster, "hello")[:2] == ["Adele - Hello", "Lionel Richie - Hello"]
    outcome = line(services, "hello")
    assert outcome.is_unsure
    assert [it.artist for it in outcome.results[:2]] == ["Adele", "Lionel Richie"]


def test_versions_with_the_singer_are_labelled_come_last_and_are_never_sure(cluster, services):
    found = names(cluster, "Heart - Alone")
    assert found[0] == "Heart - Alone [ZZ9001-01]"
    assert sorted(found[1:5]) == [*["Heart - Alone [Guide Vocal]"] * 3, "Heart - Alone [Original, with vocals]"]
    assert found[5:7] == ["Heart - Alone [ZZ9001-01, Key -2]", "Heart - Alone [ZZ9001-01, Key +2]"]
    assert [it.title for it in line(services, "Heart - Alone").results] == ["Alone [ZZ9001-01]"]
    assert line(services, "Heart - Never").is_unsure


def test_a_line_is_sure_of_one_among_an_artists_many_songs(services):
    outcome = line(services, "Queen - Flash")
    assert not outcome.is_unsure
    assert outcome.results[0].title == "Flash [SC3003-06]"


@pytest.mark.parametrize(
    ("term", "song"),
    [
        ("living on a prayer", "Bon Jovi - Livin' on a Prayer"),
        ("sweet child of mine", "Guns N' Roses - Sweet Child o' Mine"),
        ("邓丽君", "鄧麗君 - 月亮代表我的心"),
        ("晴天周杰倫", "周杰伦 - 晴天"),
        ("晴天伴奏", "周杰伦 - 晴天"),
        ("zhou jie lun", "周杰伦 - 晴天"),
        ("yueliang daibiao", "鄧麗君 - 月亮代表我的心"),
        ("江蕙 家后", "江蕙 - 家後"),
        ("toto africa MR", "Toto - Africa"),
        ("africa beat", "Toto - Africa"),
        ("Africa by Toto - Remastered 2011", "Toto - Africa"),
        ("toto afrika karaoke", "Toto - Africa"),
        ("disney", "Idina Menzel - Let It Go"),
        ("80s", "a-ha - Take On Me"),
        ("duets", "Sonny & Cher - I Got You Babe"),
        ("blondie maria", "Blondie - Maria"),
        ("pop", "ACDC - Jailbreak"),
        ("we are not going to take it", "Twisted Sister - We're Not Gonna Take It"),
        ("有一种悲伤", "A-Lin - 有一種悲傷"),
        ("王菲的红豆", "王菲 - 红豆"),
        ("memphis tennessee", "Toto - Memphis, Tennessee"),
        ("atomic", "Blondie - Atomic"),
    ],
)
def test_a_song_is_found_however_it_is_typed(cluster, term, song):
    assert songs(cluster, term)[0] == song


def test_every_copy_is_found_whichever_way_it_is_spelt(cluster):
    assert [it["artist"] for it in rows(cluster, "do not stop believing")[:2]] == ["Journey"] * 2


@pytest.mark.parametrize(
    "ending",
    [
        " down 2",
        " lower key",
        " lower",
        " bajar 2 tonos",
        " hạ 2 tone",
        "降2",
        " 降2调",
        " in a lower key",
        " two semitones down",
        " 2 down",
        " -2 karaoke",
        " ha 2 tone",
    ],
)
def test_a_key_can_be_asked_for_in_many_ways(cluster, ending):
    assert names(cluster, f"africa{ending}")[0] == "Toto - Africa [Key -2]"


def test_a_real_lower_key_comes_before_a_made_one_and_keeps_its_right_name(cluster, services):
    real, made = rows(cluster, "slow river lower key")[:2]
    assert real["externalId"] == video_id("Harbour Lights", "Slow River", "lower key")
    assert real["artist"] == "Harbour Lights"
    assert made["title"].endswith("Key -2]")
    assert cluster.letsdj.fetch(real["externalId"]).wait(PATIENCE) == DONE
    assert services.library.find(real["externalId"]).artist == "Harbour Lights"


def test_the_library_answers_by_itself_and_a_list_takes_its_version(cluster, services):
    song = video_id("Otis Penhallow", "Umbrella Weather", "title first")
    assert cluster.letsdj.fetch(song).wait(PATIENCE) == DONE
    cluster.youtube.mood = Mood(outages={"search": 503})
    try:
        assert rows(cluster, "umbrella weather +1")[0]["externalId"] == key_id(song, 1)
        assert rows(cluster, f"https://youtu.be/{song} +1")[0]["externalId"] == key_id(song, 1)
        assert line(services, "Otis Penhallow - Umbrella Weather").results[0].external_id == song
    finally:
        cluster.youtube.mood = Mood()


def test_songs_that_letsdj_hides_use_up_none_of_its_rows(cluster):
    first = rows(cluster, "hello")[5]["externalId"]
    assert cluster.letsdj.fetch(first).wait(PATIENCE) == DONE
    assert len({it["externalId"] for it in rows(cluster, "hello")} - {first}) == 50


def test_another_sites_link_asks_for_the_name(cluster):
    assert "song's name" in cluster.letsdj.search("https://open.spotify.com/track/4uLU6hMC").wait(PATIENCE)["error"]


def test_the_owners_mark_outranks_the_brands(cluster, services):
    versions = [it["externalId"] for it in rows(cluster, "queen innuendo")[:6]]
    services.recipes.prefer(versions[-1], instead_of=versions)
    assert rows(cluster, "queen innuendo")[0]["externalId"] == versions[-1]


def test_a_folder_in_the_other_order_is_read_rightly(services):
    files = services.collection.get(services.collection.ids_in(["Backwards/"])).values()
    assert {file.title: file.artist for file in files} == TURNED


def test_the_owner_turns_a_folder_round_and_its_songs_in_the_library_follow(cluster, services):
    song = rows(cluster, "wombat kettle")[0]["externalId"]
    for each in (song, key_id(song, 1)):
        assert cluster.letsdj.fetch(each).wait(PATIENCE) == DONE
    for title in ("Wombat", "Kettle"):
        services.recipes.turn_folder("Odd/")
        assert run_here(cluster, "collection", "scan").exit_code == 0
        assert services.collection.get([song])[song].title == title
        wait_until(lambda it=title: cluster.letsdj.tracks[key_id(song, 1)]["title"] == f"{it} [Key +1]", "the name")


@pytest.mark.parametrize(
    ("text", "title"), [("Jump Up 2", "Jump Up 2"), ("jailbreak", "Jailbreak"), ("zhou jie lun qing tian", "晴天")]
)
def test_a_line_is_sure_of_its_song(services, text, title):
    outcome = line(services, text)
    assert not outcome.is_unsure
    assert outcome.results[0].title == title


def test_lower_holds_for_each_song_that_may_be_meant(cluster):
    assert all("Key -2" in it for it in names(cluster, "hello lower key")[:2])


def test_a_singers_track_that_was_stored_without_its_label_is_still_never_sure(cluster, services):
    [song] = services.collection.find("heart never")
    assert cluster.letsdj.fetch(song).wait(PATIENCE) == DONE
    services.index.put([replace(services.library.find(song), title="Never")])
    assert line(services, "Heart - Never").is_unsure


def test_a_key_of_a_corrected_video_has_the_new_name_when_found_by_the_old(cluster, services):
    song = video_id("The Velvet Pylons", "1987")
    assert cluster.letsdj.fetch(song).wait(PATIENCE) == DONE
    services.recipes.rename(replace(services.library.find(song), title="Last Year", artist="Someone"))
    found = {it["externalId"]: it["title"] for it in rows(cluster, "velvet pylons 1987 +1")}
    assert found[key_id(song, 1)] == "Last Year [Key +1]"
