import os
from types import SimpleNamespace

import pytest

from poller import lead
from poller.lead import Lead
from poller.upkeep.preloads import Preloading
from roadie.board.records import JobStatus
from roadie.library.storage import Storage
from roadie.model.failures import Failure
from roadie.model.jobs import Outcome
from roadie.model.tracks import Track
from roadie.preloads.batches import Preloads
from roadie.preloads.lists import read_lines
from roadie.settings.groups import StorageSettings, Timings

LEASE = 8


@pytest.fixture
def storage(tmp_path):
    (storage := Storage(StorageSettings(data_dir=tmp_path / "data"))).create()
    return storage


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(lead, "time", SimpleNamespace(monotonic=lambda: clock.now, time_ns=lambda: clock.now + 1))
    return clock


def leads(candidate):
    """One step of the role."""
    if not candidate.renew():
        candidate.leave()
    return candidate.is_held()


def test_a_second_process_waits_until_the_first_leaves(storage):
    first, second = (Lead(storage, "duty", LEASE, urgent=False) for _ in range(2))
    assert [leads(first), leads(second), leads(first)] == [True, False, True]
    first.leave()
    assert leads(second)


def test_the_latest_backfill_takes_over_but_only_once_the_holder_has_stopped(storage, clock):
    holder = Lead(storage, "duty", LEASE, urgent=False)
    assert leads(holder)
    for clock.now in (1, 2):
        backfill = Lead(storage, "duty", LEASE, urgent=True)
        assert [leads(backfill), holder.is_held()] == [False, False]
        assert [leads(holder), leads(backfill), leads(holder)] == [False, True, False]
        holder = backfill


def test_a_silent_holder_loses_the_lead_after_a_lease_and_finds_out(storage, clock):
    frozen, waiting = (Lead(storage, "duty", LEASE, urgent=False) for _ in range(2))
    assert [leads(frozen), leads(waiting)] == [True, False]
    clock.now = LEASE
    assert not leads(waiting)
    clock.now = LEASE + 1
    assert [leads(waiting), frozen.is_held(), leads(frozen), leads(waiting)] == [True, False, False, True]


def test_a_holder_writes_only_to_answer_a_rival_and_keeps_the_lead_that_way(storage, clock):
    holder, waiting = (Lead(storage, "duty", LEASE) for _ in range(2))
    assert leads(holder)
    [claim] = storage.leaders.iterdir()
    os.utime(claim, (1, 1))
    assert (leads(holder), claim.stat().st_mtime) == (True, 1)
    assert [leads(waiting), leads(holder)] == [False, True]
    clock.now = LEASE + 1
    assert [leads(waiting), waiting.stands_by, leads(holder)] == [False, True, True]


def test_a_holder_without_its_mount_loses_the_lead(storage, clock, tmp_path):
    (mount := tmp_path / "mount").symlink_to(storage.root)
    holder, waiting = Lead(Storage(StorageSettings(data_dir=mount)), "duty", LEASE), Lead(storage, "duty", LEASE)
    assert [leads(holder), leads(waiting)] == [True, False]
    mount.unlink()
    with pytest.raises(Failure, match="not mounted"):
        holder.renew()
    clock.now = LEASE + 1
    assert [holder.is_held(), leads(waiting)] == [False, True]


def test_a_leader_that_wakes_from_a_freeze_does_not_revive_a_cancelled_list(storage, clock, monkeypatch):
    monkeypatch.setattr("poller.upkeep.preloads.redis_time", lambda _: clock.now)
    preloads, submitted = Preloads(storage), []
    batch = preloads.add(read_lines(["https://youtu.be/aaaaaaaaaaa", "https://youtu.be/bbbbbbbbbbb"]), "a test")
    frozen, successor = (Lead(storage, "poller", LEASE) for _ in range(2))
    assert [leads(frozen), leads(successor)] == [True, False]

    def poller_of(leader):
        board = SimpleNamespace(cancel=list, overview=lambda: SimpleNamespace(works=[]))
        services = SimpleNamespace(
            preloads=preloads, board=board, timings=Timings(), submit=submitted.extend, redis=None
        )
        return Preloading(services, leader), board

    def freeze_while_the_list_is_cancelled(job_ids):
        assert not leads(successor)
        clock.now += LEASE + 1
        assert leads(successor)
        preloads.cancel(batch.id)
        poller_of(successor)[0].step()
        done = JobStatus(outcome=Outcome("done", track=Track("aaaaaaaaaaa", "A song")))
        return {next(iter(job_ids)): done}

    poller, board = poller_of(frozen)
    poller.step()
    submitted.clear()
    board.follow = freeze_while_the_list_is_cancelled
    poller.step()
    assert (preloads.open_ids(), submitted, preloads.get(batch.id).tally) == ([], [], "2 cancelled")
