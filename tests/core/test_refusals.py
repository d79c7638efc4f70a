"""lets.dj dislikes one thing that Roadie sends, and accepts the rest."""

from poller.librarian import Librarian
from roadie.announcement import addition, announcement
from roadie.catalogue import store_announcement
from roadie.jobs import Job, Kind, Outcome
from roadie.settings import AnnouncementSettings, load
from sandbox.letsdj.ledger import Answer
from tests.library.support import shelve


def refuse(monkeypatch, letsdj, call, when):
    accept = getattr(letsdj, call)
    monkeypatch.setattr(letsdj, call, lambda *args: Answer.of(422, error="no") if when(args) else accept(*args))


def test_a_refused_song_holds_up_no_other(services, letsdj, monkeypatch):
    songs = [f"song{number:07}" for number in range(9)]
    for song in songs:
        shelve(services, song)
    store_announcement(services.redis, announcement(load(AnnouncementSettings)))
    refuse(monkeypatch, letsdj, "answer_sync", lambda request: songs[3] in str(request))
    services.board.overview()

    Librarian(services).step()

    assert set(letsdj.tracks) == set(songs) - {songs[3]}
    assert services.catalogue.owed(for_seconds=-3600) == [songs[3]]


def test_a_refused_answer_fails_its_job(services, letsdj, monkeypatch):
    services.letsdj.sync(addition(announcement(load(AnnouncementSettings)), []))
    job = letsdj.search("abba")
    services.letsdj.poll()
    services.board.add([Job(job.id, Kind.SEARCH, "abba")])
    services.board.finish(services.board.take(Kind.SEARCH, "test"), Outcome("done", results=()))
    refuse(monkeypatch, letsdj, "answer_report", lambda request: request[1]["state"] == "done")

    services.reporter.deliver(job.id)

    assert job.outcome == {"state": "failed", "error": "lets.dj refused the provider's answer (status 422)."}
    assert not services.board.holds(job.id)
