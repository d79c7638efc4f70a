import csv
import io
import json
import shutil
import time
from dataclasses import replace
from datetime import datetime
from unittest import mock

import pytest
from falcon.testing import TestClient
from redis import RedisError

from mediaserver.__main__ import create_app
from poller.lead import Lead
from poller.upkeep.chores import Archiving
from roadie.board.recent import Events
from roadie.history import Event, as_csv, evenings, most_played, not_found
from roadie.letsdj.sync import correct
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome
from roadie.model.tracks import Track
from roadie.settings.groups import ServerSettings, load
from sandbox.cluster import wait_until
from tests.songs import shelve
from tests.support import quick_cluster, take


@pytest.fixture(scope="module")
def cluster(processes):
    with quick_cluster(ROADIE_MEDIA_TOKEN="media-token") as cluster:
        yield cluster


@pytest.fixture
def archiving(services):
    """The leader's duty, on a library that has no history folder."""
    services.redis.flushall()
    shutil.rmtree(services.storage.history)
    lead = Lead(services.storage, "poller", 4)
    lead.renew()
    yield Archiving(services, lead)
    lead.leave()


def end(services, purpose, subject, result):
    services.board.add([Job(purpose, subject)])
    services.board.finish(take(services.board, purpose.pool), result)


def find_nothing(services, *terms, purpose=purposes.SEARCH):
    for term in terms:
        end(services, purpose, term, Outcome("done", results=(), is_miss=True))


def seen(services):
    return [(event.what, event.label) for event in services.history.read()]


def test_it_keeps_what_the_owner_would_ask_about_under_present_names(cluster, services, archiving, roadie):
    kept, gone = shelve(services, "kept_______", "Papr"), Track("gone_______", "Gone", added_at=time.time())
    services.titles.note([Track("private____", "Secret")])
    for track in (kept, gone, Track("was_there__", "Old", added_at=1)):
        end(services, purposes.FETCH, track.external_id, Outcome("done", track=track))
    end(services, purposes.FETCH, "private____", Failure(Cause.PRIVATE))
    end(services, purposes.PREFETCH, "prefetched_", Failure(Cause.PRIVATE))
    end(services, purposes.PREVIEW, "kept_______", Outcome("done"))
    end(services, purposes.SEARCH, "papr", Outcome("done", results=(replace(kept, title='"is_miss":true'),)))
    find_nothing(services, "zzz")
    expected = [("fetched", "Papr"), ("fetched", "Gone"), ("failed", "Secret"), ("not found", "zzz")]
    assert seen(services) == expected

    archiving.step()
    services.redis.flushall()
    correct(services.redis, services.storage, replace(kept, title="Paper"))
    assert seen(services) == [("fetched", "Paper"), *expected[1:]]
    without_redis = {"ROADIE_REDIS_URL": f"unix://{cluster.folder}/no.sock"}
    shown = roadie(cluster, "history", **without_redis).stdout
    assert all(it in shown for it in ("2 fetched, 1 failed, 1 not found", "Paper", "Secret: fetch: This video is pri"))
    assert len(roadie(cluster, "history", "--csv").stdout.splitlines()) == 5


def rows(roadie, cluster, *columns):
    text = roadie(cluster, "history", "--csv").stdout.removeprefix("\ufeff")
    return [tuple(row[column] for column in columns) for row in csv.DictReader(io.StringIO(text))]


def test_the_tally_and_the_file_count_each_request_and_each_download_once(cluster, services, archiving, roadie):
    find_nothing(services, "zzz", "zzz", "zzz")
    for _ in range(2):
        end(services, purposes.FETCH, "private____", Failure(Cause.PRIVATE))
    song = shelve(services, "shared_____")
    services.board.add([Job(purposes.PRELOAD, song.external_id, id="list")])
    for _ in range(2):  # The second guest finds it in the library.
        end(services, purposes.FETCH, song.external_id, Outcome("done", track=song))

    assert ": 1 fetched, 2 failed, 3 not found\n" in roadie(cluster, "history").stdout
    expected = ["not found"] * 3 + ["failed"] * 2 + ["fetched"]
    assert rows(roadie, cluster, "event", "by") == [(what, "party") for what in expected]


def test_a_song_that_was_lost_and_downloaded_again_is_fetched_twice(cluster, services, archiving, roadie):
    for _ in range(2):
        end(services, purposes.FETCH, "lost_______", Outcome("done", track=shelve(services, "lost_______")))
    assert ": 2 fetched\n" in roadie(cluster, "history").stdout


def test_the_owners_searches_are_no_misses_and_a_lists_retries_fail_once(services, archiving):
    find_nothing(services, "from the console", purpose=purposes.OWNERS_SEARCH)
    find_nothing(services, "Friday's songs:", purpose=purposes.LINE)
    for _ in range(2):
        end(services, purposes.PRELOAD, "retried____", Failure(Cause.DISK_FULL))
    assert seen(services) == [("failed", "retried____")]


@pytest.mark.parametrize(("purpose", "by"), [(purposes.FETCH, "party"), (purposes.PRELOAD, "owner")])
def test_a_keys_original_is_fetched_by_whoever_asked_for_the_key(services, archiving, purpose, by):
    board = services.board
    for original, result in (
        ("original___", Outcome("done", track=shelve(services, "original___"))),
        ("private____", Failure(Cause.PRIVATE)),
    ):
        board.add([Job(purpose, f"key.up1-{original}", id=original)])
        board.wait_for(take(board), Job(purpose, original))
        board.finish(take(board), result)
        board.cancel([original])
    events = [(it.what, it.song, it.by) for it in services.history.read()]
    assert events == [("fetched", "original___", by), ("failed", "key.up1-private____", by)]


def test_a_file_of_the_first_format_opens_whole_and_leads_with_the_party(cluster, services, archiving, roadie):
    stored = [
        ("06 20:00", "fetched", "fetch", "a__________", "party", "Slow River"),
        ("06 20:01", "fetched", "fetch", "a__________", "party", "Slow River"),
        ("06 20:05", "played", "play", "a__________", "party", "Slow River"),
        ("06 20:10", "not found", "search", "zzz", "party", ""),
        ("07 12:00", "not found", "search", "Friday's songs:", "owner", ""),
        ("07 12:05", "played", "play", "b__________", "owner", "Midnight"),
    ]
    names = ("id", "what", "kind", "subject", "by", "name")
    lines = [dict(zip(names, it, strict=True), at=event(it[0]).at, error="") for it in stored]
    services.storage.history.mkdir(exist_ok=True)
    (services.storage.history / "00000001-1-0.jsonl").write_text("\n".join(map(json.dumps, lines)))

    assert len(list(services.history.stored())) == len(stored)
    expected = [("fetched", "Slow River"), ("played", "Slow River"), ("not found", "zzz"), ("played", "Midnight")]
    assert rows(roadie, cluster, "event", "name") == expected
    lead = "What the party sang on Friday 6 March 2026\n  20:05  Slow River\nMost played\n"
    assert roadie(cluster, "history").stdout.startswith(lead)


def test_a_listening_is_one_play_and_its_time_outlives_redis(services, archiving):
    for song in ("probed_____", "sung_______"):
        services.index.put([shelve(services, song, song.strip("_"), size=100_000)])
    client = TestClient(create_app(services, load(ServerSettings)))

    def ask(song, *spans):
        for span in spans:
            client.get(f"/media/{song}", params={"t": "media-token"}, headers={"Range": f"bytes={span}"})

    ask("probed_____", "0-1", "5000-")
    ask("sung_______", "0-1", "0-", "50000-")
    wait_until(lambda: seen(services), "the play")
    ask("sung_______", "0-")
    ask("probed_____", "0-")
    wait_until(lambda: ("played", "probed") in seen(services), "the next play")
    assert seen(services) == [("played", "sung"), ("played", "probed")]

    services.board.overview()
    archiving.step()
    times = {event.song: event.at for event in services.history.read()}
    services.redis.flushall()
    services.board.overview()
    archiving.step()
    assert services.last_used.times() == times


def test_a_crash_or_a_torn_line_doubles_nothing_and_the_oldest_events_go(services, archiving, monkeypatch):
    monkeypatch.setattr("roadie.history.EVENTS_PER_FILE", 2)
    monkeypatch.setattr("roadie.history.FILES_KEPT", 2)
    find_nothing(services, "a")
    with mock.patch.object(Events, "drop", side_effect=RedisError), pytest.raises(RedisError):
        archiving.step()
    assert seen(services) == [("not found", "a")]
    (file,) = services.storage.history.iterdir()
    file.write_bytes(file.read_bytes() + b'{"id":"1-\xc3')
    find_nothing(services, "b")
    archiving.step()
    assert [event.subject for event in services.history.stored()] == ["a", "b"]
    find_nothing(services, *"cdef")
    archiving.step()
    assert [event.subject for event in services.history.read()] == list("cdef")


def test_a_poller_that_does_not_lead_writes_nothing(services, archiving):
    find_nothing(services, "a")
    Archiving(services, Lead(services.storage, "poller", 4)).step()
    assert (list(services.history.stored()), len(services.events.oldest())) == ([], 1)


def event(when, what="played", subject="a__________", name="", by="party"):
    kind = {"played": "play", "not found": "search"}.get(what, "fetch")
    at = datetime.fromisoformat(f"2026-03-{when}").timestamp()
    return Event(id=when, at=at, what=what, kind=kind, subject=subject, by=by, name=name)


def test_an_evening_runs_past_midnight():
    events = [event("06 21:00", "fetched"), event("06 23:50"), event("07 02:30")]
    assert [(it.heading, it.tally) for it in evenings([*events, event("07 19:00")])] == [
        ("Friday 6 March 2026", "2 played, 1 fetched"),
        ("Saturday 7 March 2026", "1 played"),
    ]


def test_rankings_count_a_partys_plays_and_terms_in_any_case():
    events = [event("06 20:00", name="A"), event("06 20:10", name="A"), event("06 20:20", subject="b", name="B")]
    events += [event("06 20:30", subject="b", by="owner"), *(event("06 21:00", "not found", it) for it in ("zz", "ZZ"))]
    assert (most_played(events), not_found(events)) == ([("A", 2), ("B", 1)], [("ZZ", 2)])


@pytest.mark.parametrize("name", ["=1+1", "+44", "-2", "@home", "\t=1+1", "＝1"])
def test_a_formula_stays_text_in_a_spreadsheet(name):
    text = as_csv([event("06 20:00", name=name), event("06 20:10", name='Diễm, "Xưa"')]).decode("utf-8-sig")
    assert [row["name"] for row in csv.DictReader(io.StringIO(text))] == [f"'{name.strip()}", 'Diễm, "Xưa"']
