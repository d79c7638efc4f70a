"""Every way in which the stand-in YouTube misbehaves, and odd input from guests."""

import re
import subprocess

import pytest

from roadie.model.tracks import file_stem
from sandbox.cluster import wait_until
from sandbox.youtube import QUIRKS, REFUSALS
from tests.support import DONE, LEVELLED, PATIENCE, SONG_SECONDS, probe, quick_cluster
from workers.media.sound import measure

PERMANENT = {
    "private____": "private",
    "removed____": "removed",
    "geoblocked_": "country",
    "copyright__": "copyright",
    "liveended__": "live stream has ended",
    "restricted_": "Restricted Mode",
    "agegate____": "age-restricted",
    "livestream_": "live stream",
    "premiere___": "not premiered",
    "tenhours___": "lasts 600 min, and the limit is 20 min",
    "hugesize___": "the limit is 500 MB",
    "noaudio____": "no sound",
}
PASSING = {"cutshort___": "incomplete", "stalls_____": "stalling", "notforyou__": "refused", "error152___": "refused"}
LIMITS = {"botcheck___": "not a bot", "ratelimit__": "rate-limiting", "ipblocked__": "blocking"}
PLAYABLE = ["premerged__", "vp9only____", "hlsonly____", "dubbed_____", "drc________", "oddtitle___", "adwait_____"]
TESTED_ALONE = ["quiet______", "loud_______", "expired403_", "crawling___"]


@pytest.fixture(scope="module")
def shared_party(processes):
    with quick_cluster(**LEVELLED) as cluster:
        yield cluster.run_roles("fetch", "search", "preview")


def stored(party, song, folder="library"):
    return party.data_dir / folder / f"{file_stem(song)}.mp4"


def assert_plain_failure(job, reason):
    outcome = job.wait(PATIENCE)
    assert outcome["state"] == "failed"
    assert reason in outcome["error"]
    assert not re.search(r"ERROR|\[youtube|\x1b|http|--cookies|/", outcome["error"])


def packets_digest(path, stream):
    command = ["ffmpeg", "-v", "error", "-i", path, "-map", f"0:{stream}", "-c", "copy", "-f", "md5", "-"]
    return subprocess.check_output(command)


def test_every_misbehaviour_has_a_test():
    assert {*PERMANENT, *PASSING, *LIMITS, *PLAYABLE, *TESTED_ALONE} == {*REFUSALS, *QUIRKS}


@pytest.mark.parametrize(("song", "reason"), PERMANENT.items())
def test_a_permanent_cause_fails_at_once(party, song, reason):
    assert_plain_failure(job := party.letsdj.fetch(song), reason)
    assert "retrying" not in job.phases
    assert not party.youtube.stats[f"bytes:{song}"]
    if song != "hugesize___":
        assert_plain_failure(party.letsdj.preview(song), reason)


@pytest.mark.variants
@pytest.mark.parametrize(("song", "reason"), PASSING.items())
def test_a_passing_cause_is_retried_and_nothing_bad_is_kept(party, monkeypatch, song, reason):
    monkeypatch.setattr(party.youtube, "latency", 0.15)
    assert_plain_failure(job := party.letsdj.fetch(song), reason)
    assert "retrying" in job.phases
    assert not stored(party, song).exists()


@pytest.mark.variants
@pytest.mark.parametrize("song", [*PLAYABLE, "-abcdefghij"])
def test_an_awkward_video_becomes_h264_and_aac_with_its_plain_original_sound(party, song):
    jobs = {"previews": party.letsdj.preview(song)}
    assert jobs["previews"].wait(PATIENCE) == DONE
    jobs["library"] = party.letsdj.fetch(song)
    for folder, job in jobs.items():
        assert job.wait(PATIENCE) == DONE
        assert "retrying" not in job.phases
        streams = probe(stored(party, song, folder))
        assert (streams["video"]["codec_name"], streams["audio"]["codec_name"]) == ("h264", "aac")
        assert [float(it["duration"]) for it in streams.values()] == pytest.approx([SONG_SECONDS] * 2, abs=1)
    assert party.youtube.stats["dub"] == party.youtube.stats["drc"] == 0


def test_refused_addresses_are_extracted_again(party, monkeypatch):
    monkeypatch.setattr(party.youtube, "latency", 0.15)
    job = party.letsdj.fetch("expired403_")
    assert job.wait(PATIENCE) == DONE
    assert "retrying" in job.phases


def test_a_previews_addresses_are_replaced_if_they_are_refused(party):
    party.letsdj.preview("elsewhere__").wait(PATIENCE)
    party.youtube.expire_urls("elsewhere__")
    assert party.letsdj.fetch("elsewhere__").wait(PATIENCE) == DONE
    assert party.youtube.stats["watch:elsewhere__"] == 2


def test_only_a_song_out_of_range_has_its_sound_changed(party):
    songs = ["usual______", "quiet______", "loud_______"]
    assert all(party.letsdj.fetch(song).wait(PATIENCE) == DONE for song in songs)
    for song in songs:
        loudness = measure(stored(party, song))
        assert loudness.lufs == pytest.approx(-16, abs=1)
        assert loudness.peak_db < -1
        assert packets_digest(stored(party, song), "v") == packets_digest(party.youtube.folder / "720.mp4", "v")
    assert packets_digest(stored(party, songs[0]), "a") == packets_digest(party.youtube.folder / "aac.m4a", "a")


@pytest.mark.variants
@pytest.mark.parametrize(("song", "reason"), LIMITS.items())
def test_a_bot_check_or_rate_limit_pauses_previews_but_not_the_partys_songs(party, song, reason):
    letsdj, other = party.letsdj, song.replace("_", "0")
    assert_plain_failure(job := letsdj.fetch(song), reason)
    assert "retrying" in job.phases
    assert_plain_failure(letsdj.preview(other), "paused")
    assert not party.youtube.stats[f"watch:{other}"]
    assert letsdj.fetch(other).wait(PATIENCE) == letsdj.preview(other).wait(PATIENCE) == DONE
    wait_until(lambda: letsdj.preview(other.upper()).wait(PATIENCE) == DONE, "the pause to end")


def test_a_silent_youtube_is_a_stall(party, monkeypatch):
    monkeypatch.setattr(party.youtube, "latency", 30)
    job = party.letsdj.fetch("silence____")
    wait_until(lambda: "retrying" in job.phases, seconds=25)
    party.youtube.latency = 0.01
    assert job.wait(PATIENCE) == DONE


@pytest.mark.parametrize(
    "song",
    ["../../../etc", "/etc/passwd", "--exec=true", "https://youtu.be/abcdefghijk", "abcdefghijk\n", "", "a" * 10_000],
)
def test_a_bad_id_is_refused_before_it_reaches_anything(party, song):
    calls = party.youtube.stats.copy()
    for job in (party.letsdj.fetch(song), party.letsdj.preview(song)):
        assert_plain_failure(job, "not the id of a YouTube video")
    assert party.youtube.stats == calls


@pytest.mark.parametrize(("term", "reason"), [("", "empty"), (" \t\n", "empty"), ("la" * 5000, "limit is 300")])
def test_an_empty_or_huge_term_is_refused(party, term, reason):
    assert_plain_failure(party.letsdj.search(term), reason)


@pytest.mark.parametrize(
    "term",
    [
        "밤편지 🎤",
        "أغنية",
        "x--exec - touch",
        "ytsearch99:x",
        "a#b&c=%s $(id)",
    ],
)
def test_a_term_stays_text(party, term):
    assert party.letsdj.search(term).wait(PATIENCE)["results"]
    assert party.youtube.queries[-1] == f"{term} karaoke"


@pytest.mark.parametrize("term", ["http://127.0.0.1:9/x", "file:///etc/passwd"])
def test_another_address_is_neither_opened_nor_searched_for(party, term):
    queries = len(party.youtube.queries)
    assert "song's name" in party.letsdj.search(term).wait(PATIENCE)["error"]
    assert len(party.youtube.queries) == queries


@pytest.mark.parametrize(
    ("term", "query"),
    [
        ("Penhallow -Umbrella", "Penhallow Umbrella"),
        ("Butter-Fly -tri. Version-", "Butter-Fly tri. Version-"),
        ("--exec touch x", "exec touch x"),
    ],
)
def test_a_minus_leaves_no_song_out(party, term, query):
    assert party.letsdj.search(term).wait(PATIENCE)["results"]
    assert party.youtube.queries[-1] == f"{query} karaoke"


def test_control_characters_in_a_term_are_spaces(party):
    assert party.letsdj.search("one\x00two\x1b[31m\ud800three").wait(PATIENCE)["results"]
    assert party.youtube.queries[-1] == "one two [31m three karaoke"
    assert "\x1b" not in party.log
