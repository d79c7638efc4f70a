"""A guest's evening through real processes, with four-minute songs."""

import pytest
import requests

from sandbox.demo.page import party_page
from tests.support import LEVELLED, PATIENCE, probe, quick_cluster

PLAY_AND_SEEK = """async ([address, time]) => {
  const video = Object.assign(document.createElement("video"), {crossOrigin: "anonymous", muted: true});
  const next = name => new Promise((resolve, reject) => {
    video.addEventListener(name, resolve, {once: true});
    video.onerror = () => reject(new Error(video.error.message));
  });
  document.body.append(Object.assign(video, {src: address}));
  await video.play();
  video.currentTime = time;
  await next("seeked");
  while (video.currentTime < time + 0.3) await next("timeupdate");
  video.pause();
  return {seconds: video.duration, height: video.videoHeight, hasSound: video.webkitAudioDecodedByteCount > 0};
}"""


@pytest.fixture(scope="module")
def shared_party(processes):
    with quick_cluster(song_seconds=240, **LEVELLED) as cluster:
        yield cluster.run_roles("fetch", "search", "preview", "serve")


def boxes(data):
    offset = 0
    while offset < len(data):
        yield data[offset + 4 : offset + 8]
        offset += int.from_bytes(data[offset : offset + 4])


def test_a_song_is_searched_previewed_fetched_and_played(party, browser):
    letsdj, youtube = party.letsdj, party.youtube
    found = letsdj.search("diem xua").wait(PATIENCE)["results"][0]
    song = found["externalId"]

    assert letsdj.preview(song).wait(PATIENCE) == {"state": "done"}
    preview_bytes = youtube.stats[f"bytes:{song}"]
    assert song not in letsdj.tracks
    assert requests.get(letsdj.media_url(song)).status_code == 404

    assert letsdj.fetch(song).wait(PATIENCE) == {"state": "done"}
    assert letsdj.tracks[song] == found
    assert youtube.stats[f"watch:{song}"] == 1, "the fetch should reuse the preview's extraction"
    data = requests.get(letsdj.media_url(song)).content
    assert preview_bytes < len(data) / 10
    assert [box for box in boxes(data) if box in (b"moov", b"mdat")] == [b"moov", b"mdat"]

    with party_page(letsdj) as origin:
        page = browser.new_page()
        page.goto(origin)
        played = page.evaluate(PLAY_AND_SEEK, [letsdj.media_url(song), 200])
        heard = page.evaluate(PLAY_AND_SEEK, [letsdj.media_url(song, preview=True), 20])
    assert played == {"seconds": pytest.approx(240, abs=1), "height": 720, "hasSound": True}
    assert heard == {"seconds": pytest.approx(30, abs=1), "height": 360, "hasSound": True}


def test_a_library_song_needs_nothing_from_youtube(party):
    letsdj, song = party.letsdj, "inlibrary__"
    letsdj.fetch(song).wait(PATIENCE)
    calls = party.youtube.stats.copy()
    del letsdj.tracks[song]

    assert letsdj.fetch(song).wait(PATIENCE) == letsdj.preview(song).wait(PATIENCE) == {"state": "done"}
    assert song in letsdj.tracks
    assert party.youtube.stats == calls
    assert float(probe(letsdj.media_url(song, preview=True))["audio"]["duration"]) == pytest.approx(30, abs=5)


def test_percent_covers_both_streams_as_one_bar(party, monkeypatch):
    monkeypatch.setattr(party.youtube, "mbit", 60)
    job = party.letsdj.fetch("slowly_____")
    job.wait(PATIENCE)
    percents = [report.body["percent"] for report in job.reports if "percent" in report.body]
    # The sound is an eighth of the bytes and ends first: a bar for it alone would reach 100 and stay there.
    assert len({percent for percent in percents if 30 < percent < 100}) >= 3


def test_a_preview_stays_small_without_an_index(party):
    song = "premerged__"
    assert party.letsdj.preview(song).wait(PATIENCE) == {"state": "done"}
    streams = probe(party.letsdj.media_url(song, preview=True))
    assert [float(streams[kind]["duration"]) for kind in ("video", "audio")] == pytest.approx([30, 30], abs=2)


def test_a_search_is_a_miss_when_nothing_in_it_is_the_guests_song(party, services_of):
    misses = ["Queen - Bohemian Rhapsody", "Harbour Lights - Fog", "Queen - Slow River", "abba karaoke version"]
    songs = ["slow rivr", "Slow River please", "umbrella", "Paper Lanterns key -2", "https://youtu.be/linked_____"]
    artists = ["Harbour Lights", "harbor lights", "songs by Marlow Finch", "星野ミナト"]
    terms = misses + songs + artists
    for term in terms:
        assert party.letsdj.search(term).wait(PATIENCE)["results"]
    assert [it.subject for it in services_of(party).history.read() if it.subject in terms] == misses
