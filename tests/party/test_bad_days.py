"""A party while YouTube fails behind its pages, withholds streams or wants an account."""

import json

import pytest

from roadie.model.tracks import file_stem
from roadie.monitoring.ytdlp_warnings import YtdlpWarnings
from sandbox.youtube.moods import HEADSET, TV, Mood
from tests.support import DONE, PATIENCE, probe, quick_cluster, run_here, write_cookies


@pytest.fixture(scope="module")
def cookies(tmp_path_factory):
    return tmp_path_factory.mktemp("cookies") / "cookies.txt"


@pytest.fixture(scope="module")
def shared_party(processes, cookies):
    cookies.write_text("# Netscape HTTP Cookie File\n")
    with quick_cluster() as cluster:
        options = f"{cluster.youtube.ytdlp_args} --no-cache-dir --cookies {cookies}"
        cluster.environment["ROADIE_YTDLP_ARGS"] = options
        yield cluster.run_roles("fetch")


@pytest.fixture(autouse=True)
def _an_ordinary_day(shared_party, cookies):
    shared_party.youtube.mood = Mood()
    cookies.write_text("# Netscape HTTP Cookie File\n")
    for key in shared_party.redis.keys("roadie:ytdlp-warning:*"):
        shared_party.redis.delete(key)


def height(party, song):
    return probe(party.data_dir / "library" / f"{file_stem(song)}.mp4")["video"]["height"]


def roadie(party, *arguments):
    return run_here(party, *arguments, COLUMNS="400").stdout


@pytest.mark.variants
@pytest.mark.parametrize(
    ("song", "mood"),
    [
        ("limited____", Mood(outages={TV: 429, HEADSET: 429}, failures_left=2)),
        ("halfdown___", Mood(outages={HEADSET: 429}, failures_left=2, treatments={TV: "withhold"})),
    ],
)
def test_a_passing_failure_costs_neither_the_song_nor_its_sharpness(party, song, mood):
    party.youtube.mood = mood
    assert party.letsdj.fetch(song).wait(PATIENCE) == DONE
    assert height(party, song) == 720


def test_the_last_try_takes_a_poor_copy(party):
    party.youtube.mood = Mood(outages={HEADSET: 503}, treatments={TV: "withhold"})
    assert party.letsdj.fetch("poorcopy___").wait(PATIENCE) == DONE
    assert height(party, "poorcopy___") == 360


def test_withheld_songs_are_sharp_and_each_warning_is_shown_once(party):
    party.youtube.mood = Mood(offers_hls=True, treatments={TV: "challenge", HEADSET: "withhold"})
    log_length = len(party.log)
    for song in ("withheld__1", "withheld__2"):
        assert party.letsdj.fetch(song).wait(PATIENCE) == DONE
        assert height(party, song) == 720
    for shown in (party.log[log_length:], roadie(party, "status"), roadie(party, "doctor")):
        assert shown.count("YouTube is withholding") == shown.count("solve YouTube's JavaScript challenge") == 1
    warnings = json.loads(roadie(party, "status", "--json"))["troubles"]
    assert sum("in the last hour" in warning["detail"] for warning in warnings) == 2


def test_bad_cookies_are_reported_and_new_ones_need_no_restart(party, cookies):
    party.youtube.mood = Mood(accounts={"fresh"})
    write_cookies(cookies, "rotated")
    assert party.letsdj.fetch("signedout__").wait(PATIENCE) == DONE
    assert ["cookies" in warning.text for warning in YtdlpWarnings(party.redis).recent()] == [True]

    write_cookies(cookies, "fresh", expires=10**9)
    report = roadie(party, "doctor")
    assert "fail  The cookies have expired." in report
    assert report.count("private window") == 1

    party.youtube.mood.wants_account = True
    write_cookies(cookies, "fresh")
    assert party.letsdj.fetch("signedin___").wait(PATIENCE) == DONE


def test_warnings_are_bounded_and_expire_and_hold_no_secret(party):
    warnings = YtdlpWarnings(party.redis)
    assert warnings.note(["[youtube] abcdefghijk: HTTP Error 503. Retrying (1/1)..."], "host") == []
    odd = [f"[youtube] Odd {number} at http://me:secret@127.0.0.1/ {'x' * 999}" for number in range(50)]
    assert len(warnings.note(odd, "host")) == 1
    assert warnings.note(odd, "host") == []
    (kept,) = warnings.recent()
    assert "Odd 49 at http://[hidden]@" in kept.detail
    assert len(kept.detail) <= 330
    assert [0 < party.redis.ttl(key) <= 3600 for key in party.redis.keys("roadie:ytdlp-warning:*")] == [True]
