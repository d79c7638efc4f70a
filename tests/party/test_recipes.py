"""Songs follow their source: its name, its chosen sound and its file. Until the new one is in, the old one plays."""

import shutil
from contextlib import contextmanager

import pytest
import requests

from roadie.model.keys import key_id
from roadie.model.own_files import Sound
from sandbox.cluster import wait_until
from sandbox.collection import MUSIC_HERTZ, ffmpeg, write_pair, write_video
from tests.mediaserver.console.support import signed_in, words
from tests.support import DONE, PATIENCE, open_console, quick_cluster, run_here
from tests.workers.sources.files.support import hertz

# ffmpeg, which waits to change a key or to merge a download for as long as the cluster's folder has a flag.
PAUSABLE = """#!/bin/sh
case "$*" in *shifted.mp4*|*/song.mp4) while [ -e hold ]; do touch held; sleep 0.05; done;; esac
exec {} "$@"
"""
NAMES = ["Africa---ownedcopy01", "Rosanna", "Pamela", "Lea", "Anna", "Holyanna", "Georgy"]


@pytest.fixture(scope="module")
def folder(processes, tmp_path_factory):
    """Each video's first track, which plays unless the owner chooses, is the singer's."""
    folder = tmp_path_factory.mktemp("karaoke")
    video = write_video(tmp_path_factory.mktemp("made") / "video.mp4", 3, "-metadata:s:a:1", "handler_name=Second mix")
    for name in NAMES:
        shutil.copy(video, folder / f"Toto - {name}.mp4")
    return folder


@pytest.fixture(scope="module")
def shared_party(folder, tmp_path_factory):
    (tool := tmp_path_factory.mktemp("tools") / "ffmpeg").write_text(PAUSABLE.format(shutil.which("ffmpeg")))
    tool.chmod(0o755)
    settings = {"ROADIE_COLLECTION": str(folder), "SANDBOX_CLOCK_SPEED": "30"}
    with quick_cluster(**settings) as cluster:
        cluster.environment["PATH"] = f"{tool.parent}:{cluster.environment['PATH']}"
        cluster.letsdj.allow_replacement = True
        cluster.run_roles("fetch", "search", "preview", "serve")
        wait_until(lambda: cluster.redis.exists("roadie:collection:report"), "the first scan")
        yield cluster


@pytest.fixture
def cluster(party):
    return party


def file_id(services, title):
    [found] = [key for key, file in services.collection.files() if file.title == title]
    return found


def fetch(cluster, *songs):
    for song in songs:
        assert cluster.letsdj.fetch(song).wait(PATIENCE) == DONE


def wait_for_music(services, song, semitones=0):
    expected = pytest.approx(MUSIC_HERTZ * 2 ** (semitones / 12), abs=25)
    # It is not found for a moment, between its new description and its new video.
    wait_until(lambda: (it := services.library.find(song)) and "track 2" in it.recipe.steps, f"{song} to be made again")
    assert hertz(services.library.media_path(song)) == expected


@contextmanager
def keys_held(cluster):
    (cluster.folder / "hold").touch()
    try:
        yield lambda: wait_until((cluster.folder / "held").exists, "a key to be under way")
    finally:
        (cluster.folder / "hold").unlink()
        (cluster.folder / "held").unlink(missing_ok=True)


def test_a_corrected_name_shows_everywhere_and_outlasts_redis(cluster, services):
    client, letsdj, song = signed_in(cluster), cluster.letsdj, file_id(services, "Africa")
    names = {song: "Serengeti", "ownedcopy01": "Serengeti", key_id("ownedcopy01", 2): "Serengeti [Key +2]"}
    fetch(cluster, *names)
    with keys_held(cluster) as wait_for_key:
        late = letsdj.fetch(key_id(song, -1))
        wait_for_key()
        client.submit(f"song?id={key_id('ownedcopy01', 2)}", title="Serengeti [Key +2]", artist="Dorothy")
    assert late.wait(PATIENCE) == DONE
    names[key_id(song, -1)] = "Serengeti [Key -1]"

    wait_until(lambda: {it: letsdj.tracks[it]["title"] for it in names} == names, "lets.dj to have the new name")
    assert {letsdj.tracks[it]["artist"] for it in names} == {"Dorothy"}
    assert "Serengeti Dorothy" in words(client.get("library?q=serengeti"))
    cluster.redis.delete(*cluster.redis.keys("roadie:collection:*"))
    wait_until(services.collection.report, "the scan")
    first = letsdj.search("dorothy serengeti +3").wait(PATIENCE)["results"][0]
    assert first["externalId"] == key_id(song, 3)
    assert first["title"] == "Serengeti [Key +3]"


def test_every_song_follows_a_choice_that_crosses_a_key_and_a_new_name(cluster, services):
    client, song = signed_in(cluster), file_id(services, "Rosanna")
    fetch(cluster, song)
    assert cluster.letsdj.preview(song).wait(PATIENCE) == DONE
    with keys_held(cluster) as wait_for_key:
        key = cluster.letsdj.fetch(key_id(song, 2))
        wait_for_key()
        assert client.submit(f"file?id={song}", sound="track 2").status_code == 303
        client.submit(f"song?id={song}", title="Roseanne", artist="Toto")
    assert key.wait(PATIENCE) == DONE

    wait_for_music(services, song)
    wait_for_music(services, key_id(song, 2), 2)
    assert services.library.find(key_id(song, 2)).title == "Roseanne [Key +2]"
    assert cluster.letsdj.preview(song).wait(PATIENCE) == DONE
    assert hertz(services.previews.path(song)) == MUSIC_HERTZ


def test_a_choice_undoes_no_removal_and_a_removal_drops_no_other_song(cluster, services):
    client, letsdj, song = signed_in(cluster), cluster.letsdj, file_id(services, "Pamela")
    fetch(cluster, song, key := key_id(song, 1), blocker := key_id(file_id(services, "Lea"), 1))
    with keys_held(cluster) as wait_for_key:
        busy = letsdj.fetch(key_id(file_id(services, "Lea"), 2))
        wait_for_key()
        client.submit(f"remove?id={song}")
        client.submit(f"file?id={song}", sound="track 2")
        assert services.removals.pending() == [song]
    assert busy.wait(PATIENCE) == DONE
    wait_for_music(services, key, 1)
    wait_until(lambda: song not in letsdj.tracks and not services.removals.pending(), "the removal")
    assert not services.library.size(song)

    services.recipes.choose_sound(song, services.collection.get([song])[song], Sound.TRACK_6)
    services.catalogue.remove([blocker])
    assert key in letsdj.tracks
    assert blocker not in letsdj.tracks
    services.catalogue.remove([key])


def test_only_real_sounds_are_offered_and_each_can_be_heard(cluster, services, browser):
    song = file_id(services, "Anna")
    with browser.new_page() as page:
        open_console(page, cluster.base_url, cluster.console_password)
        page.goto(f"{cluster.base_url}/console/file?id={song}")
        offered = [" ".join(it.split()) for it in page.locator(".choice").all_inner_texts()]
        assert offered == ["Let Roadie choose", "Track 1", "Track 2 Second mix"]
        page.get_by_label("Preview track 2").click()
        page.wait_for_function("() => document.querySelector('#player video').currentTime > 0")
    assert hertz(services.previews.path(Sound.TRACK_2.id_for(song))) == MUSIC_HERTZ
    assert services.recipes.sound_of(song) is Sound.AUTOMATIC
    assert signed_in(cluster).submit(f"file?id={song}", sound="track 3").status_code == 400


def test_a_song_that_cannot_be_made_again_plays_on_and_the_owner_is_told_why(cluster, services, folder):
    song, file = file_id(services, "Holyanna"), folder / "Toto - Holyanna.mp4"
    fetch(cluster, song)
    played = requests.get(cluster.letsdj.media_url(song), timeout=PATIENCE)
    assert "no-cache" in played.headers["Cache-Control"]
    whole = file.read_bytes()
    file.write_bytes(whole[:2000])
    assert run_here(cluster, "collection", "scan").exit_code == 0

    wait_until(lambda: services.index.outdated().get(song), "the failure")
    shown = " ".join(run_here(cluster, "status").stdout.split())
    assert "still play as they were" in shown
    assert "damaged" in shown
    assert "Lost from the disk" not in shown
    assert song in [it["externalId"] for it in cluster.letsdj.search("toto holyanna").wait(PATIENCE)["results"]]
    again = {"If-None-Match": played.headers["ETag"]}
    assert requests.get(cluster.letsdj.media_url(song), headers=again, timeout=PATIENCE).status_code == 304

    file.write_bytes(whole)
    assert run_here(cluster, "collection", "scan").exit_code == 0
    wait_until(lambda: not services.index.outdated(), "the mended file to be made again")
    assert requests.get(cluster.letsdj.media_url(song), headers=again, timeout=PATIENCE).status_code == 200


def test_a_file_that_was_still_being_copied_is_made_again_once_it_is_whole(cluster, services, folder, tmp_path):
    """An MPEG doesn't state its length."""
    whole = write_video(tmp_path / "whole.mpg", 9).read_bytes()
    (folder / "Yes - Owner.mpg").write_bytes(whole[: len(whole) // 3])
    run_here(cluster, "collection", "scan")
    fetch(cluster, song := file_id(services, "Owner"), key_id(song, 1))
    assert cluster.letsdj.tracks[song]["durationSeconds"] < 5

    (folder / "Yes - Owner.mpg").write_bytes(whole)
    run_here(cluster, "collection", "scan")
    for each in (song, key_id(song, 1)):
        wait_until(lambda each=each: cluster.letsdj.tracks[each]["durationSeconds"] == 9, f"{each} to be whole")


@pytest.mark.variants
@pytest.mark.parametrize("suffix", ["avi", "wmv", "flv", "mp3", "cdg"])
def test_a_third_of_a_file_that_states_its_length_is_refused(cluster, services, folder, suffix):
    stem = folder / f"Rush - Cut {suffix}"
    if suffix in ("mp3", "cdg"):
        write_pair(stem, 6)
    else:
        ffmpeg("-f", "lavfi", "-i", "testsrc=d=6", "-f", "lavfi", "-i", "sine=d=6", stem.with_suffix(f".{suffix}"))
    whole = (file := stem.with_suffix(f".{suffix}")).read_bytes()
    file.write_bytes(whole[: len(whole) // 3])
    run_here(cluster, "collection", "scan")
    song = file_id(services, f"Cut {suffix}")
    assert "incomplete" in cluster.letsdj.fetch(song).wait(PATIENCE)["error"]

    file.write_bytes(whole)
    fetch(cluster, song)


def test_a_key_that_waits_for_its_original_does_not_undo_the_originals_removal(cluster, services):
    song = "longago0001"
    with keys_held(cluster) as wait_for_download:
        key = cluster.letsdj.fetch(key_id(song, 1))
        wait_for_download()
        services.removals.ask([song])
    assert key.wait(PATIENCE) == DONE
    wait_until(lambda: not services.removals.pending(), "the removal")
    assert song not in cluster.letsdj.tracks


def test_an_outdated_key_still_plays_when_neither_its_file_nor_its_original_can_be_had(cluster, services, folder):
    song, file = file_id(services, "Georgy"), folder / "Toto - Georgy.mp4"
    fetch(cluster, key := key_id(song, 1))
    services.catalogue.remove([song])
    file.write_bytes(file.read_bytes()[:2000])
    assert run_here(cluster, "collection", "scan").exit_code == 0
    fetch(cluster, key)
