"""Songs that have no karaoke version, through real processes. The model is tiny, and the singer is one tone."""

from contextlib import suppress

import psutil
import pytest

from roadie.letsdj.sync import correct
from roadie.model.keys import key_id
from roadie.model.recipes import source_of
from roadie.model.tracks import Track
from roadie.preloads.lists import read_lines
from sandbox.cluster import wait_until
from sandbox.collection import MUSIC_HERTZ, SINGER_HERTZ, write_video
from sandbox.demo.page import party_page
from sandbox.lrclib import Lrclib
from sandbox.voice import sung_lines, write_model
from sandbox.youtube import catalogue
from tests.party.test_collection import PLAY_TO_THE_END
from tests.songs import finished
from tests.support import DONE, LEVELLED, PATIENCE, SONG_SECONDS, has_ended, probe, quick_cluster, run_here
from tests.workers.voice.support import highlighted, level, samples

WITH_LYRIC_VIDEO = catalogue.song("Ilse Varga", "Winter Kitchen")
WITH_RECORDING = catalogue.song("Tobias Wrenfield", "Gravel Choir")
SINGING = sung_lines(SONG_SECONDS)[1]


@pytest.fixture(scope="module")
def shared_party(processes, tmp_path_factory):
    files, model = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("model")
    write_video(files / "Okra Velvet - Home Movie.mp4", 4)
    write_model(model)
    with Lrclib(SONG_SECONDS) as lrclib, quick_cluster(ROADIE_LYRICS_URL=lrclib.url, **LEVELLED) as cluster:
        # As in a home lab, only some workers have the files, and only one has the model.
        for kind in ("fetch", "preview"):
            cluster.role("worker", kind, ROADIE_COLLECTION=str(files))
        cluster.lrclib, cluster.model = lrclib, str(model)
        cluster.voice = cluster.role("worker", "voice", ROADIE_VOICE_MODEL=cluster.model)
        cluster.run_roles("search", "serve")
        wait_until(lambda: cluster.slots() == 4 and "collection read" in cluster.log, "the workers")
        yield cluster


@pytest.fixture
def cluster(party):
    yield party
    party.lrclib.mood, party.youtube.mbit = "fine", 400
    party.lrclib.requests.clear()
    for key in (*party.redis.scan_iter("roadie:cache:lyrics:*"), "roadie:pace:lrclib:paused-until"):
        party.redis.delete(key)


def found(cluster, term):
    return [(it["externalId"], it["title"]) for it in cluster.letsdj.search(term).wait(PATIENCE)["results"]]


def voice_above_music(address, shift=1):
    sound = samples(address)
    return level(sound, SINGER_HERTZ * shift, *SINGING) - level(sound, MUSIC_HERTZ * shift, *SINGING)


def holding_the_model(cluster):
    for process in psutil.Process(cluster.voice.pid).children(recursive=True):
        with suppress(psutil.Error):
            if any("sherpa" in it.path for it in process.memory_maps()):
                return process
    return None


def test_a_lyric_video_is_found_previewed_queued_in_a_key_and_played(cluster, browser):
    letsdj, source = cluster.letsdj, WITH_LYRIC_VIDEO.id("lyrics")
    made, title = found(cluster, WITH_LYRIC_VIDEO.request)[0]
    assert (made, title) == (f"voice.off-{source}", "Winter Kitchen [Lyrics, Original, Voice removed]")
    assert letsdj.preview(made).wait(PATIENCE) == DONE
    assert voice_above_music(letsdj.media_url(made, preview=True)) < -30

    lower, title = found(cluster, f"{WITH_LYRIC_VIDEO.request} key -2")[0]
    cluster.youtube.mbit = 10
    job = letsdj.fetch(lower)
    assert job.wait(PATIENCE) == DONE
    assert letsdj.tracks[lower]["title"] == title == "Winter Kitchen [Lyrics, Original, Voice removed, Key -2]"
    assert letsdj.tracks[source]["title"] == "Winter Kitchen [Lyrics, Original, with vocals]"
    assert "downloading" in job.phases
    assert voice_above_music(letsdj.media_url(lower), 2 ** (-2 / 12)) < -30
    assert probe(letsdj.media_url(made))["video"]["nb_frames"] == probe(letsdj.media_url(source))["video"]["nb_frames"]
    with party_page(letsdj) as origin:
        (page := browser.new_page()).goto(origin)
        assert page.evaluate(PLAY_TO_THE_END, letsdj.media_url(lower)) == [pytest.approx(10, abs=0.3), 720, True]
    assert cluster.lrclib.requests == []
    assert not holding_the_model(cluster)


def test_a_real_version_comes_first_and_costs_no_other_search(cluster):
    queries = len(cluster.youtube.queries)
    assert not any(key.startswith("voice.") for key, _ in found(cluster, "Harbour Lights - Last Orders"))
    assert cluster.youtube.queries[queries:] == ["Harbour Lights - Last Orders karaoke"]
    song = catalogue.song("Harbour Lights", "Slow River")
    ids = [key for key, _ in found(cluster, f"{song.request} no vocals")]
    assert ids[0] in song.ids
    assert {f"voice.off-{song.id('lyrics')}", f"voice.off_bare-{song.id('original')}"} < set(ids)
    assert set(ids).isdisjoint(map(song.id, ("lyrics", "original", "guide vocals")))
    guides = [key for key, _ in found(cluster, f"{song.request} guide vocals")]
    assert guides[:2] == [song.id("guide vocals"), f"voice.low-{song.id('lyrics')}"]


@pytest.mark.parametrize(
    ("title", "videos", "first"),
    [
        ("Copper Moon", {"{} (Karaoke com back vocal)": "Zeca", "{} (Lyrics)": "Words"}, "0"),
        ("Copper Bell", {"{title} - Karaoke Version | KaraFun": "KaraFun", "{} (Lyrics)": "Words"}, "0"),
        (
            "Copper Road",
            {"{} (cover by Jo Smith) with lyrics": "Jo", "{} (Acapella) Lyrics": "Solo", "{} (Audio)": "Jo"},
            "bare 2",
        ),
        (
            "Copper Kite",
            {"{} (Official Video) lyrics in description": "Label", "{} (Karaoke with Guide Vocals)": "Mic"},
            "words 1",
        ),
    ],
    ids=["a doubt about a singer", "no artist", "not the record", "a guide to take out"],
)
def test_what_is_offered_first(cluster, title, videos, first):
    ids = [f"{title[-4:]}_{place}".ljust(11, "_") for place in range(len(videos))]
    for video, (shape, channel) in zip(ids, videos.items(), strict=True):
        cluster.youtube.titles[video] = shape.format(f"Nils Otter - {title}", title=title)
        cluster.youtube.channels[video] = channel
    step = {"bare": "voice.off_bare-", "words": "voice.off-"}.get(first.split()[0], "")
    assert found(cluster, f"nils otter {title}")[0][0] == step + ids[int(first[-1])]


def test_an_unlabelled_original_is_stored_as_one_and_karaoke_is_not(cluster):
    cluster.youtube.titles["plainupload"], cluster.youtube.channels["plainupload"] = "Dora Flint - Salt Road", "joe"
    assert found(cluster, "Dora Flint - Salt Road")[0][0] == "voice.off_bare-plainupload"
    found(cluster, "dora flint")
    found(cluster, "https://youtu.be/realkaraoke no vocals")
    for video in ("plainupload", "realkaraoke"):
        assert cluster.letsdj.fetch(video).wait(PATIENCE) == DONE
    assert cluster.letsdj.tracks["plainupload"]["title"] == "Salt Road [Original, with vocals]"
    assert "vocals" not in cluster.letsdj.tracks["realkaraoke"]["title"]


def test_a_guide_is_twelve_decibels_down(cluster):
    made, title = found(cluster, f"{WITH_LYRIC_VIDEO.request} guide vocals")[0]
    assert title == "Winter Kitchen [Lyrics, Original, Voice turned down]"
    assert cluster.letsdj.fetch(made).wait(PATIENCE) == DONE
    assert voice_above_music(cluster.letsdj.media_url(made)) == pytest.approx(-12, abs=1)


def test_a_recording_gets_its_words_and_a_name_that_follows_its_source(cluster, services):
    letsdj, source = cluster.letsdj, WITH_RECORDING.id("recording")
    made, title = found(cluster, "gravel choir")[0]
    assert (made, title) == (f"voice.off_words-{source}", "Gravel Choir [Original, Voice removed, words added]")
    assert letsdj.fetch(made).wait(PATIENCE) == DONE
    assert highlighted(letsdj.media_url(made))[1][int(10 * SINGING[0])] > 50
    [(words, agent)] = cluster.lrclib.requests
    assert (words, agent.partition("/")[0]) == ("Tobias Wrenfield Gravel Choir", "Roadie")

    correct(
        services.redis, services.storage, Track(made, "Gravel Chorus [Original, Voice removed, words added]", "T. W.")
    )
    wait_until(lambda: letsdj.tracks[source]["title"] == "Gravel Chorus [Original, with vocals]", "the new name")


def test_words_that_do_not_fit_fail_and_are_not_offered_again(cluster):
    song, cluster.lrclib.mood = catalogue.song("Lê Hạ Vy", "Bến Cũ Đợi Người"), "wrong words"
    made, _ = found(cluster, song.request)[0]
    assert "don't fit this recording" in cluster.letsdj.fetch(made).wait(PATIENCE)["error"]
    assert made not in cluster.letsdj.tracks
    assert found(cluster, song.request)[0][1] == "Bến Cũ Đợi Người [Original, Voice removed, no words on screen]"


@pytest.mark.parametrize("mood", ["limiting", "busy", "web page"])
def test_a_search_answers_whatever_lrclib_does(cluster, mood):
    cluster.lrclib.mood = mood
    assert found(cluster, "顾远舟 旧码头")[0][1] == "旧码头 [Original, Voice removed, no words on screen]"
    assert len(cluster.lrclib.requests) == 1


def test_the_owners_video_and_a_link_are_made_when_asked(cluster, services):
    made, title = found(cluster, "okra velvet home movie no vocals")[0]
    assert title == "Home Movie [Voice removed, no words on screen]"
    with cluster.letsdj.together():
        jobs = [cluster.letsdj.preview(made), cluster.letsdj.fetch(made)]
    assert [job.wait(PATIENCE) for job in jobs] == [DONE, DONE]
    # The voice worker can't see the file, and the library is no longer to have a copy.
    cluster.letsdj.allow_replacement = True
    services.removals.ask([original := source_of(made)])
    wait_until(lambda: original not in cluster.letsdj.tracks and not services.removals.pending(), "the removal")
    assert cluster.letsdj.fetch(key_id(made.replace("off", "low"), 1)).wait(PATIENCE) == DONE
    assert original not in services.library.ids()
    for wishes in ("no vocals +3", "+3 no vocals"):
        assert found(cluster, f"https://youtu.be/any_karaoke {wishes}")[0][0] == "key.up3-voice-off-any_karaoke"


def test_a_list_asks_before_it_takes_a_made_version(cluster, services):
    song = catalogue.song("ليلى السراج", "نجمة البحر")
    lines = read_lines([song.request, f"https://youtu.be/{WITH_LYRIC_VIDEO.id('lyrics')} no vocals"])
    unsure, linked = finished(services, services.preloads.add(lines, "a test")).preloads
    assert (unsure.state, unsure.choices[0].external_id) == ("unsure", f"voice.off_words-{song.id('recording')}")
    assert (linked.state, linked.external_id) == ("ready", f"voice.off-{WITH_LYRIC_VIDEO.id('lyrics')}")


def test_a_cancel_ends_the_work_and_frees_its_memory(cluster, services):
    assert cluster.letsdj.fetch("changed_min").wait(PATIENCE) == DONE
    job = cluster.letsdj.fetch("voice.off-changed_min")
    runner = wait_until(lambda: holding_the_model(cluster), "the model to load")
    runner.suspend()  # Or it might be done first.
    cluster.letsdj.cancel(job)
    wait_until(lambda: has_ended(runner), "the runner to end")
    assert services.library.find("voice.off-changed_min") is None


def test_the_tools_know_the_pool_and_nothing_is_offered_without_it(cluster, services):
    assert "voice@" in run_here(cluster, "status").stdout
    assert run_here(cluster, "health", "voice").exit_code == 0
    in_library = f"voice.off-{WITH_LYRIC_VIDEO.id('lyrics')}"
    assert cluster.letsdj.fetch(in_library).wait(PATIENCE) == DONE
    job = cluster.letsdj.fetch("voice.off-changed_min")
    wait_until(lambda: holding_the_model(cluster), "the model to load").suspend()
    cluster.voice.terminate()
    assert "can't remove voices just now" in job.wait(PATIENCE)["error"]
    queries = len(cluster.youtube.queries)
    assert not any(key.startswith("voice.") for key, _ in found(cluster, "顾远舟 旧码头 no vocals"))
    assert (cluster.youtube.queries[queries:], cluster.lrclib.requests) == (["顾远舟 旧码头 no vocals karaoke"], [])
    assert "can't remove voices just now" in cluster.letsdj.fetch("voice.off-not_fetched").wait(PATIENCE)["error"]
    assert cluster.youtube.stats["watch:not_fetched"] == 0
    assert not any("voice" in it.text for it in services.checks.troubles())
    assert found(cluster, f"{WITH_LYRIC_VIDEO.request} +1")[0][0] == key_id(in_library, 1)
    assert cluster.letsdj.fetch(key_id(in_library, 1)).wait(PATIENCE) == DONE
