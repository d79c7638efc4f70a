"""The board's calls in seeded random orders. No order may raise, strand work or leave anything behind."""

import random
from dataclasses import replace

import pytest

from roadie.base.connection import redis_time
from roadie.board.records import Demand
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome, Phase, Progress
from roadie.model.keys import key_id
from roadie.model.recipes import last_step
from tests.songs import prefetch_of
from tests.support import take

SONGS = ["a" * 11, "b" * 11]
HOSTS = ["one", "two", "three"]
CAUSES = [Cause.PRIVATE, Cause.STALLED, Cause.NETWORK]


class Walk:
    def __init__(self, services, seed):
        self.board, self.redis, self.random = services.board, services.redis, random.Random(seed)
        self.job_ids, self.open_ids, self.leases = [], set(), []

    def add(self):
        pick = self.random.choice
        job = Job(purposes.FETCH, key_id(pick(SONGS), pick([0, 1, 2])), pick([1, 2, 3]), f"job{len(self.job_ids)}", 600)
        job = pick([job, replace(job, purpose=purposes.PRELOAD, position=0, timeout_seconds=None)])
        self.board.add([job])
        self.job_ids.append(job.id)
        self.open_ids.add(job.id)

    def prefetch(self):
        job = prefetch_of(key_id(self.random.choice(SONGS), self.random.choice([0, 1])))
        self.job_ids.append(f"prefetch-{len(self.job_ids)}")
        self.board.add([replace(job, id=self.job_ids[-1])])

    def end_guesses(self):
        works = self.board.overview().works
        self.board.cancel(
            [it for work in works if work.purpose.is_speculative for it in work.job_ids if it[:3] != "job"]
        )

    def cancel(self):
        self.board.cancel(job_ids := self.random.sample(sorted(self.open_ids), min(len(self.open_ids), 2)))
        self.open_ids.difference_update(job_ids)

    def take(self):
        if lease := take(self.board, host=self.random.choice(HOSTS)):
            self.leases = [*self.leases[-3:], lease]

    def use_a_lease(self):
        if not self.leases:
            return
        board, pick = self.board, self.random.choice
        lease = pick(self.leases)
        if (last := last_step(lease.subject)) and pick([True, True, False]):
            board.wait_for(lease, Job(lease.purpose, last[0]))
            return
        pick(
            [
                lambda: board.renew(lease, Progress(0, pick(list(Phase))), pick(list(Demand))),
                lambda: board.postpone(lease) if lease.purpose.is_speculative else board.finish(lease, Outcome("done")),
                lambda: board.finish(lease, Failure(pick(CAUSES))),
                lambda: board.hand_back(lease),
                lambda: board.postpone(lease, 60),
            ]
        )()

    def pass_time(self):
        key = "roadie:" + self.random.choice(["work:running", "work:running", "work:resting", "jobs:deadlines"])
        for name, due in self.redis.zrange(key, 0, -1, withscores=True):
            if due < float("inf") and self.random.random() < 0.8:
                self.redis.zadd(key, {name: 0})
        self.board.sweep(polled=True)

    def place_of(self, work):
        return work.tier, float(self.redis.hget(f"roadie:work:named:{work.name}", "position"))

    def check(self):
        works, statuses = self.board.overview().works, self.board.follow(self.open_ids)
        assert set(statuses) == self.open_ids
        self.open_ids = {job_id for job_id, status in statuses.items() if not status.outcome}
        by_name = {it.name: it for it in works}
        assert len(by_name) == len(works)
        assert {it for work in works for it in work.job_ids if it.startswith("job")} == self.open_ids
        assert sum(it.state == "running" and it.purpose.is_speculative for it in works) <= 1
        for work in works:
            assert work.job_ids
            assert work.purpose.is_speculative or not any(it.startswith("prefetch-") for it in work.job_ids)
            rests_until = self.redis.zscore("roadie:work:resting", work.name) or 0
            if rests_until > 1000 * (redis_time(self.redis) + 600):
                assert any(f"for-{work.name}" in it.job_ids for it in works), "it waits for nothing"
            for waiter in (it.removeprefix("for-") for it in work.job_ids if it.startswith("for-")):
                assert self.place_of(work) <= self.place_of(by_name[waiter])


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_events_keeps_the_board_whole(services, seed):
    walk = Walk(services, seed)
    steps = {walk.add: 3, walk.prefetch: 2, walk.cancel: 1, walk.take: 5, walk.use_a_lease: 6, walk.pass_time: 2}
    steps[walk.end_guesses] = 0.5
    for step in walk.random.choices(list(steps), list(steps.values()), k=300):
        step()
        walk.check()
    services.board.cancel(walk.job_ids)
    kept = ("work:*", "jobs:job:*", "jobs:deadlines", "jobs:outbox")
    assert [key for pattern in kept for key in services.redis.keys(f"roadie:{pattern}")] == []
