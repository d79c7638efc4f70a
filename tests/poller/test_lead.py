from types import SimpleNamespace

import pytest

from poller import lead as seat
from poller.lead import Seat

LEASE = 8


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(seat, "time", SimpleNamespace(monotonic=lambda: clock.now, time_ns=lambda: clock.now + 1))
    return clock


def sits(candidate):
    """One step of the role."""
    if not candidate.renew():
        candidate.leave()
    return candidate.is_held()


def test_a_second_process_waits_until_the_first_leaves(tmp_path):
    first, second = (Seat(tmp_path, LEASE, urgent=False) for _ in range(2))
    assert [sits(first), sits(second), sits(first)] == [True, False, True]
    first.leave()
    assert sits(second)


def test_the_latest_backfill_takes_over_but_only_once_the_holder_has_stopped(tmp_path, clock):
    holder = Seat(tmp_path, LEASE, urgent=False)
    assert sits(holder)
    for clock.now in (1, 2):
        backfill = Seat(tmp_path, LEASE, urgent=True)
        assert [sits(backfill), holder.is_held()] == [False, False]
        assert [sits(holder), sits(backfill), sits(holder)] == [False, True, False]
        holder = backfill


def test_a_silent_holder_loses_the_seat_after_a_lease_and_finds_out(tmp_path, clock):
    frozen, waiting = (Seat(tmp_path, LEASE, urgent=False) for _ in range(2))
    assert [sits(frozen), sits(waiting)] == [True, False]
    clock.now = LEASE
    assert not sits(waiting)
    clock.now = LEASE + 1
    assert [sits(waiting), frozen.is_held(), sits(frozen), sits(waiting)] == [True, False, False, True]
