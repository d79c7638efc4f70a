import threading
from types import SimpleNamespace

from roadie.model import purposes
from roadie.settings.groups import WorkerSettings
from tests.support import take
from workers.pipelines import prefetch


def attempt_of(services, purpose, subject, megabytes=500):
    lease, settings = SimpleNamespace(token=subject, subject=subject), WorkerSettings(prefetch_mb_per_hour=megabytes)
    return SimpleNamespace(services=services, purpose=purpose, lease=lease, settings=settings)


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
