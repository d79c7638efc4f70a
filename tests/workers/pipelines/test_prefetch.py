import threading
from contextlib import closing
from types import SimpleNamespace

from roadie.library.caches import Reason
from roadie.model import purposes
from roadie.model.purposes import Pool
from roadie.model.tracks import Track
from roadie.settings.groups import WorkerSettings
from tests.support import take
from workers.pipelines import prefetch
from workers.pool.slots import Slots
from workers.runner.messages import Converted


def attempt_of(services, purpose, subject, megabytes=500):
    lease, settings = SimpleNamespace(token=subject, subject=subject), WorkerSettings(prefetch_mb_per_hour=megabytes)
    return SimpleNamespace(services=services, purpose=purpose, lease=lease, settings=settings)


def prefetching_slot(services):
    return closing(Slots([Pool.FETCH], 1, WorkerSettings(prefetch_mb_per_hour=500), services, parent=None))


def test_only_the_newest_search_is_guessed_at_and_previews_go_before_it(services, monkeypatch):
    due = []
    monkeypatch.setattr(threading, "Timer", lambda _, call: SimpleNamespace(start=lambda: due.append(call)))
    for song in ("heard_first", "heard_later"):
        prefetch.after_preview(attempt_of(services, purposes.PREVIEW, song))
    prefetch.after_preview(attempt_of(services, purposes.PREVIEW, "turned_off_", megabytes=0))
    for song in ("half_typed_", "whole_name_"):
        prefetch.note_search(search := attempt_of(services, purposes.SEARCH, song))
        prefetch.after_sure_search(search, song)
    for guess in due:
        guess()
    assert [it.subject for it in services.board.overview().works] == ["heard_later", "heard_first", "whole_name_"]
    assert take(services.board).subject == "heard_later"
    assert take(services.board) is None


def test_a_conversion_that_is_done_is_kept_though_the_allowance_ran_out_meanwhile(services, monkeypatch):
    def make(attempt, external_id, folder):
        services.prefetched.spent.spend("other", 10**9)
        (song := folder / "song.mp4").write_bytes(b"converted")
        return Track(external_id, "Done"), song

    monkeypatch.setattr(prefetch, "make", make)
    prefetch.after_preview(attempt_of(services, purposes.PREVIEW, "nearly_done"))
    with prefetching_slot(services) as slots:
        slots.work(slots.take(Pool.FETCH))
    assert services.prefetched.has("nearly_done")


def test_a_guess_does_not_show_its_previews_progress_as_the_songs(services, monkeypatch):
    percents = []

    def convert(attempt, *_):
        attempt.runner.on_progress(Converted(90))
        percents.append(attempt._heartbeat.progress.percent)

    monkeypatch.setattr(prefetch, "stored_clip", convert)
    monkeypatch.setattr(prefetch, "make", lambda attempt, *_: convert(attempt) or attempt.postpone())
    prefetch._submit(attempt_of(services, purposes.SEARCH, "any"), "with_a_clip", Reason.GUESSED)
    with prefetching_slot(services) as slots:
        slots.work(slots.take(Pool.FETCH))
    assert percents == [None, 90]
