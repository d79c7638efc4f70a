"""The owner's own files at a party, through real processes."""

import json
import re

import pytest

from roadie.library.collection import SCAN
from roadie.model import purposes
from roadie.model.jobs import Job
from sandbox.cluster import wait_until
from sandbox.collection import MUSIC_HERTZ, SINGER_HERTZ, write_pair, write_video, write_zip
from sandbox.demo.page import party_page
from tests.mediaserver.console.support import library_of, signed_in, words
from tests.support import DONE, LEVELLED, PATIENCE, quick_cluster, run_here
from tests.workers.sources.files.support import hertz

PLAY_TO_THE_END = """address => new Promise((resolve, reject) => {
  const video = Object.assign(document.createElement("video"), {muted: true, autoplay: true, src: address});
  video.onended = () => resolve([video.currentTime, video.videoHeight, video.webkitAudioDecodedByteCount > 0]);
  video.onerror = () => reject(new Error(video.error.message));
  setTimeout(() => reject(new Error(`stuck at ${video.currentTime}`)), 30000);
  document.body.append(Object.assign(video, {playbackRate: 4}));
})"""


@pytest.fixture(scope="module")
def folder(processes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("karaoke")
    write_zip(folder / "SF360-01 - Adele - Hello", 6)
    write_pair(folder / "Björk - Jóga (Multiplex)", 4, right_hertz=SINGER_HERTZ)
    write_video(folder / "Toto - Africa---ownedcopy01.mp4", 4)
    for name in ("Toto - Rosanna---brokencopy1.mp4", "Yes - Roundabout.mp4", "Queen - Innuendo.cdg"):
        (folder / name).write_text("not a song")
    return folder


@pytest.fixture(scope="module")
def shared_party(folder):
    """The search worker, like every role but two, knows nothing of the folder."""
    with quick_cluster(ROADIE_STALL_SECONDS="10", **LEVELLED) as cluster:  # Longer than a search's patience.
        for kind in ("fetch", "preview"):
            cluster.role("worker", kind, ROADIE_COLLECTION=str(folder))
        cluster.run_roles("search", "serve")
        wait_until(lambda: cluster.slots() == 3 and listed(cluster, "hello"), "the first scan")
        yield cluster


def listed(cluster, *query):
    return [json.loads(line) for line in run_here(cluster, "collection", "list", "--json", *query).stdout.splitlines()]


def test_a_file_is_found_first_previewed_fetched_and_played_to_its_end(party, browser):
    letsdj = party.letsdj
    first, *others = letsdj.search("adele helo").wait(PATIENCE)["results"]
    song = first["externalId"]
    assert listed(party, "hello") == [
        {"id": song, "path": "SF360-01 - Adele - Hello.zip", "artist": "Adele", "title": "Hello", "disc": "SF360-01"}
    ]
    assert {len(it["externalId"]) for it in others if "Key" not in it["title"]} == {11}

    assert letsdj.preview(song).wait(PATIENCE) == DONE
    assert (fetch := letsdj.fetch(song)).wait(PATIENCE) == DONE
    assert "downloading" not in fetch.phases
    assert letsdj.tracks[song] == {**first, "title": "Hello [SF360-01]", "durationSeconds": 6}

    with party_page(letsdj, 0, real_youtube=False) as address, browser.new_page() as page:
        page.goto(address)
        assert page.evaluate(PLAY_TO_THE_END, letsdj.media_url(song)) == [pytest.approx(6, abs=0.2), 432, True]


def test_a_list_takes_the_file_without_asking_youtube(party):
    searches = party.youtube.stats["search"]
    result = run_here(party, "add", "Adele - Hello - Remastered 2011", "Hello by Adele")
    assert result.exit_code == 0, result.output
    assert "SF360-01" in result.output
    assert party.youtube.stats["search"] == searches


def test_a_file_with_a_videos_id_serves_it_unless_it_is_damaged(party):
    for video, extractions in (("ownedcopy01", 0), ("brokencopy1", 1)):
        assert party.letsdj.fetch(video).wait(PATIENCE) == DONE
        assert party.youtube.stats[f"watch:{video}"] == extractions
    assert party.letsdj.tracks["ownedcopy01"]["title"] == "Africa"


def test_failures_speak_of_the_file_and_show_no_path(party):
    damaged, unknown = (party.letsdj.fetch(it) for it in (listed(party, "roundabout")[0]["id"], "file.etc-passwd"))
    assert damaged.wait(PATIENCE)["error"].startswith("This song's file is damaged, incomplete, or in a format that")
    assert unknown.wait(PATIENCE)["error"] == "This song's file is no longer in the provider's collection."


def test_the_console_finds_a_file_and_corrects_its_sound(party):
    client, song = signed_in(party), listed(party, "joga")[0]["id"]
    assert "Jóga" in words(client.get("library?q=bjork"))
    client.submit("preload", id=song, name="Jóga")
    wait_until(lambda: song in party.letsdj.tracks, "the preload")
    media = library_of(party).media_path(song)
    clip = party.data_dir / "previews" / media.name
    client.submit("preview", id=song)
    assert hertz(media) == MUSIC_HERTZ
    assert clip.exists()
    before = media.read_bytes()

    offered = re.findall(r'type="radio" name="sound" value="(.*?)"', client.get(f"file?id={song}").text)
    assert offered == ["automatic", "both channels", "left channel", "right channel"]
    for absent in ("track 2", "track 9"):
        assert client.submit(f"file?id={song}", sound=absent).status_code == 400
    client.submit(f"file?id={song}", sound="right channel")
    client.submit("preview", id=song)
    wait_until(lambda: media.read_bytes() != before and library_of(party).find(song), "the new song")

    assert [hertz(media), hertz(clip)] == [SINGER_HERTZ] * 2
    assert 'value="right channel" checked' in client.get(f"file?id={song}").text


def test_an_unmounted_folder_keeps_its_songs_and_fails_no_scan_on_the_board(party, folder):
    songs, aside = listed(party), folder.with_name("aside")
    folder.rename(aside)
    try:
        result = run_here(party, "collection", "scan")
        error = party.letsdj.fetch(listed(party, "roundabout")[0]["id"]).wait(PATIENCE)["error"]
    finally:
        aside.rename(folder)
    assert (result.exit_code, "Is it mounted?" in result.stderr) == (1, True)
    assert error == "The provider can't reach this song's file just now."
    assert listed(party) == songs
    assert run_here(party, "collection", "scan").exit_code == 0
    assert SCAN not in [it["subject"] for it in json.loads(run_here(party, "status", "--json").stdout)["failures"]]


def test_a_worker_without_the_folder_leaves_the_work_to_one_with_it(party, folder):
    party.role("worker", "fetch")
    wait_until(lambda: party.slots() == 4, "the second worker")
    write_video(folder / "Toto - Pamela---ownedcopy02.mp4", 3)
    result = run_here(party, "collection", "scan")
    assert f"Skipped {folder}/Queen - Innuendo.cdg: half a pair: there is no .mp3 beside it" in result.stdout
    assert "6 songs in the collection: 1 new, 0 removed" in result.stdout
    with party.letsdj.together():
        jobs = [party.letsdj.fetch(it) for it in ("ownedcopy02", *(it["id"] for it in listed(party, "toto pamela")))]
    assert [job.wait(PATIENCE) for job in jobs] == [DONE] * 2
    assert not party.youtube.stats["watch:ownedcopy02"]


def test_the_index_comes_back_when_redis_loses_it(party):
    songs = listed(party)
    party.redis.delete(*party.redis.keys("roadie:collection:*"))
    wait_until(lambda: listed(party, "hello"), "the scan")
    assert listed(party) == songs


def test_a_guests_file_and_a_lists_line_wait_for_the_scan_that_redis_needs(party, services_of):
    song = listed(party, "africa")[0]["id"]
    services = services_of(party)
    party.redis.delete(*party.redis.keys("roadie:collection:*"))
    assert services.ask(Job(purposes.URGENT_REPAIR, song, timeout_seconds=PATIENCE)).error is None
    party.redis.delete(*party.redis.keys("roadie:collection:*"))
    line = Job(purposes.LINE, "Adele - Hello", timeout_seconds=PATIENCE)
    assert services.ask(line).results[0].title == "Hello [SF360-01]"


def test_files_are_answered_while_youtube_hangs(party):
    party.youtube.latency = 30
    results = party.letsdj.search("adele hello").wait(PATIENCE)["results"]
    assert [it["title"] for it in results] == [f"Hello [SF360-01{key}]" for key in ("", ", Key -2", ", Key +2")]
    assert "no answer within 4 s" in party.log


def test_a_cancelled_search_is_not_logged_as_a_source_that_failed(party):
    party.youtube.latency, calls = 30, party.youtube.stats["search"]
    job = party.letsdj.search("adele hello karaoke")
    wait_until(lambda: party.youtube.stats["search"] > calls, "the call to YouTube")
    party.letsdj.cancel(job)
    wait_until(lambda: re.search(f"work stopped.*{job.id}", party.log), "the search to be stopped")
    party.youtube.latency = 0
    party.letsdj.search("the next one").wait(PATIENCE)
    assert [line for line in party.log.splitlines() if job.id in line and "a source failed" in line] == []


def test_a_video_with_subtitles_plays_to_its_end_with_its_words(party, services_of, folder, browser):
    services = services_of(party)
    write_video(folder / "Yes - Starship.mp4", 4)
    (folder / "Yes - Starship.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nIn and around the lake\n")
    run_here(party, "collection", "scan")
    [song] = services.collection.find("starship")
    assert party.letsdj.fetch(song).wait(PATIENCE) == DONE
    assert services.library.find(song).recipe.steps == ("words",)
    with party_page(party.letsdj, 0, real_youtube=False) as address, browser.new_page() as page:
        page.goto(address)
        assert page.evaluate(PLAY_TO_THE_END, party.letsdj.media_url(song)) == [pytest.approx(4, abs=0.2), 240, True]


def test_a_damaged_file_stays_out_until_it_changes_and_the_scan_groups_what_it_skips(party, services_of, folder):
    services = services_of(party)
    (broken := folder / "Yes - Siberian Khatru.mp4").write_bytes(bytes(5000))
    for number in range(5):
        (folder / f"Tune {number}.kar").write_bytes(b"MThd")
    run_here(party, "collection", "scan")
    [song] = services.collection.find("khatru")
    assert "damaged" in party.letsdj.preview(song).wait(PATIENCE)["error"]
    assert services.unplayable.files() >= {song}
    report = run_here(party, "collection", "scan").stdout
    assert "Skipped 5 files such as" in report
    assert "Khatru.mp4: it turned out to be damaged" in report
    assert run_here(party, "collection", "skipped").stdout.count(".kar") == 5
    assert "5 files Roadie can't play this format" in words(signed_in(party).get("scan"))

    write_video(broken, 2)
    run_here(party, "collection", "scan")
    assert party.letsdj.search("siberian khatru").wait(PATIENCE)["results"][0]["externalId"] == song
