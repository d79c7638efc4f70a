"""The board's calls in seeded random orders. No order may raise, strand work or leave anything behind."""

import random
from dataclasses import replace

import pytest

from roadie.board.records import Demand
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome, Phase, Progress
from roadie.model.keys import key_id, original_of
from roadie.model.purposes import Kind

SONGS = ["a" * 11, "b" * 11]
SLOTS = ["one", "two", "three"]
CAUSES = [Cause.PRIVATE, Cause.STALLED, Cause.NETWORK]


class Walk:
    def __init__(self, services, seed):
        self.board, self.redis, self.random = services.board, services.redis, random.Random(seed)
        self.job_ids, self.open_ids, self.leases = [], set(), []

    def add(self):
        pick = self.random.choice
        job = Job(f"job{len(self.job_ids)}", Kind.FETCH, key_id(pick(SONGS), pick([0, 1, 2])), pick([1, 2, 3]), 600)
        job = pick([job, replace(job, rank=PRELOAD_RANK, timeout_seconds=None, local=True)])
        self.board.add([job])
        self.job_ids.append(job.id)
        self.open_ids.add(job.id)

    def prefetch(self):
        job = Job.prefetch(self.random.choice(SONGS))
        self.redis.delete(f"roadie:board:answer:{job.id}")  # As ten minutes would.
        self.board.add([job])

    def cancel(self):
        self.board.cancel(job_ids := self.random.sample(sorted(self.open_ids), min(len(self.open_ids), 2)))
        self.open_ids.difference_update(job_ids)

    def take(self):
        if lease := self.board.take(Kind.FETCH, "test", self.random.choice(SLOTS)):
            self.leases = [*self.leases[-3:], lease]

    def use_a_lease(self):
        if not self.leases:
            return
        board, pick = self.board, self.random.choice
        lease = pick(self.leases)
        original, semitones = original_of(lease.subject)
        if semitones and pick([True, True, False]):
            board.wait_for(lease, original)
            return
        pick(
            [
                lambda: board.renew(lease, Progress(0, pick(list(Phase))), pick(list(Demand))),
                lambda: board.end_prefetch(lease) if lease.is_prefetch else board.finish(lease, Outcome("done")),
                lambda: board.finish(lease, Failure(pick(CAUSES))),
                lambda: board.hand_back(lease),
                lambda: board.postpone(lease, 60),
            ]
        )()

    def pass_time(self):
        key = f"roadie:board:{self.random.choice(['running', 'running', 'resting', 'deadlines'])}"
        for name, due in self.redis.zrange(key, 0, -1, withscores=True):
            if due < float("inf") and self.random.random() < 0.8:
                self.redis.zadd(key, {name: 0})
        self.board.sweep({"max_transfers": 1}, polled=True)

    def check(self):
        works, statuses = self.board.overview().works, self.board.follow(self.open_ids)
        assert set(statuses) == self.open_ids
        self.open_ids = {job_id for job_id, status in statuses.items() if not status.outcome}
        by_name = {it.name: it for it in works}
        assert len(by_name) == len(works)
        assert {it for work in works for it in work.job_ids if it.startswith("job")} == self.open_ids
        assert sum(it.state == "running" and it.rank >= PREFETCH_RANK for it in works) <= 1
        for work in works:
            assert work.job_ids
            assert len(work.job_ids) == 1 or not any(it.startswith("prefetch-") for it in work.job_ids)
            for waiter in (it.removeprefix("for-") for it in work.job_ids if it.startswith("for-")):
                assert work.rank <= by_name[waiter].rank


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_events_keeps_the_board_whole(services, seed):
    walk = Walk(services, seed)
    steps = {walk.add: 3, walk.prefetch: 2, walk.cancel: 1, walk.take: 5, walk.use_a_lease: 6, walk.pass_time: 2}
    for step in walk.random.choices(list(steps), list(steps.values()), k=300):
        step()
        walk.check()
    services.board.cancel([*walk.job_ids, *(Job.prefetch(song).id for song in SONGS)])
    kept = ("job:*", "work:*", "jobs-of:*", "queue:*", "running", "resting", "deadlines", "outbox")
    assert [key for pattern in kept for key in services.redis.keys(f"roadie:board:{pattern}")] == []
