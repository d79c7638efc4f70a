"""lets.dj dislikes one thing that Roadie sends, and accepts the rest."""

import time

import pytest
from redis import RedisError
from structlog.testing import capture_logs

from poller.upkeep.sync import LibrarySync
from roadie.base.connection import may_pass
from roadie.letsdj.announcement import ANNOUNCED, addition, announcement
from roadie.letsdj.client import Refused, Unavailable
from roadie.library.songs import Library
from roadie.model import purposes
from roadie.model.jobs import Job, Outcome
from roadie.model.purposes import Pool
from roadie.monitoring.troubles import explain
from roadie.settings.groups import AnnouncementSettings, load
from sandbox.letsdj.api import Api
from sandbox.letsdj.records import Answer
from tests.songs import shelve
from tests.support import take


def refuse(monkeypatch, letsdj, call, when):
    accept = getattr(letsdj, call)
    monkeypatch.setattr(letsdj, call, lambda *args: Answer.of(422, error="no") if when(args) else accept(*args))


def test_a_refused_song_holds_up_no_other(services, letsdj, monkeypatch):
    songs = [f"song{number:07}" for number in range(9)]
    for song in songs:
        shelve(services, song)
    ANNOUNCED.write(services.redis, announcement(load(AnnouncementSettings)))
    refuse(monkeypatch, letsdj, "answer_sync", lambda request: songs[3] in str(request))
    services.board.overview()

    LibrarySync(services).step()

    assert set(letsdj.tracks) == set(songs) - {songs[3]}
    assert services.catalogue.owed(for_seconds=-3600) == [songs[3]]


def test_an_empty_index_fills_before_any_sync_and_a_restart_reads_each_song_once(announced, letsdj, monkeypatch):
    for song in ("first______", "second_____"):
        shelve(announced, song)
    announced.redis.delete(*announced.redis.keys("roadie:index:*"), "nothing")
    announced.board.overview()
    indexed, read, describe = [], [], Library.description
    refuse(monkeypatch, letsdj, "answer_sync", lambda _: indexed.append(announced.index.is_complete()))
    LibrarySync(announced).step()
    assert set(indexed) == {True}

    monkeypatch.setattr(Library, "description", lambda library, song: read.append(song) or describe(library, song))
    LibrarySync(announced).step()
    assert read == ["first______", "second_____"]


def test_a_refused_answer_fails_its_job(services, letsdj, monkeypatch):
    services.letsdj.sync(addition(announcement(load(AnnouncementSettings)), []))
    job = letsdj.search("abba")
    services.letsdj.poll()
    services.board.add([Job(purposes.SEARCH, "abba", id=job.id)])
    services.board.finish(take(services.board, Pool.SEARCH), Outcome("done", results=()))
    refuse(monkeypatch, letsdj, "answer_report", lambda request: request[1]["state"] == "done")

    services.reporter.deliver(job.id)

    assert job.outcome == {"state": "failed", "error": "lets.dj refused the provider's answer (status 422)."}
    assert not services.board.holds(job.id)


@pytest.fixture
def announced(services, letsdj):
    letsdj.allow_replacement = True
    ANNOUNCED.write(services.redis, announcement(load(AnnouncementSettings)))
    return services


@pytest.mark.parametrize("answer", ['{"ok": false}', '{"error": "no"}'])
def test_a_sync_that_is_refused_with_status_200_removes_nothing(announced, letsdj, answer):
    shelve(announced, "listed_____")
    with letsdj.faults.refusing_syncs(200, answer), pytest.raises(Refused):
        announced.catalogue.remove(["listed_____"])
    assert announced.library.find("listed_____")


@pytest.mark.parametrize("status", [403, 404])
def test_a_proxys_page_is_no_answer(services, letsdj, status):
    with letsdj.faults.html(status), pytest.raises(Unavailable, match=f"web page.*{status}"):
        services.letsdj.report("any", {"state": "working"})


def test_a_sync_before_a_song_is_published_leaves_it_owed(announced):
    announced.board.add([Job(purposes.FETCH, "arriving___", id="job")])
    take(announced.board)
    announced.catalogue.owe(["arriving___", "never______"])
    announced.catalogue.sync(["arriving___", "never______"])
    assert announced.catalogue.owed(for_seconds=-1) == ["arriving___"]


def test_a_replacement_may_take_longer_to_upload_than_a_connection_or_the_lock(announced, letsdj, monkeypatch):
    monkeypatch.setattr("roadie.letsdj.client.CONNECT_SECONDS", 0.2)
    monkeypatch.setattr("roadie.letsdj.sync._LOCK_SECONDS", 3)
    # More than the kernel buffers, so that the client has to wait as it writes.
    shelve(announced, "huge_______", "x" * 20_000_000)
    shelve(announced, "doomed_____")
    read_body, locked = Api.read_body, []

    def slowly(connection):
        time.sleep(3.5)
        locked.append(not announced.board.sync_lock("add", "rival"))
        return read_body(connection)

    monkeypatch.setattr(Api, "read_body", slowly)
    announced.catalogue.remove(["doomed_____"])
    assert (list(letsdj.tracks), locked) == (["huge_______"], [True])


def test_an_error_in_a_script_is_named_and_not_taken_for_an_outage(services):
    services.redis.set("roadie:board:state", "not a hash")
    with capture_logs() as logged, pytest.raises(RedisError) as raised:
        services.board.overview()
    assert "WRONGTYPE" in logged[0]["reason"]
    assert "answers with an error: WRONGTYPE" in str(explain(raised.value))
    assert not may_pass(raised.value)


def test_a_bare_404_cancels_a_job_only_once_letsdj_would_have_taken_it_back(services, letsdj, monkeypatch):
    monkeypatch.setattr(letsdj.faults, "answer", Answer(404, "404 page not found", "text/plain"))
    monkeypatch.setattr("roadie.letsdj.client.QUIET_SECONDS", 1)
    with pytest.raises(Unavailable):
        services.letsdj.report("any", {"state": "working"})
    time.sleep(1)
    assert services.letsdj.report("any", {"state": "working"}) is False
