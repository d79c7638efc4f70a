"""The reporter, the board and real HTTP together, as a job changes hands at random."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from roadie.board.records import Demand
from roadie.letsdj.announcement import addition, announcement
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome, Phase, Progress
from roadie.model.purposes import Pool
from roadie.settings.groups import AnnouncementSettings, load
from tests.support import take


def work_carelessly(services, rng, lease):
    """Any phase in any order, with earlier holders and the poller trying to get a word in."""
    board, job_id, leases = services.board, lease.job_ids[0], [lease]
    calls = []
    with ThreadPoolExecutor(3) as speakers:
        for _ in range(60):
            match rng.randrange(12):
                case 0:
                    board.hand_back(leases[-1])
                    leases.append(take(board, Pool.PREVIEW))
                case _:
                    progress = Progress(0, rng.choice(list(Phase)), rng.choice([None, rng.randrange(101)]))
                    board.renew(leases[-1], progress, Demand.PREPARING)
            holder = rng.choice([None, rng.choice(leases), leases[-1]])
            calls.append(speakers.submit(services.reporter.report, job_id, holder))
            time.sleep(0.03)
        board.finish(leases[-1], rng.choice([Outcome("done"), Failure(Cause.PRIVATE)]))
        calls += [speakers.submit(services.reporter.deliver, job_id) for _ in range(3)]
    for call in calls:
        call.result()


@pytest.mark.parametrize("seed", range(3))
def test_no_rule_breaks_whoever_speaks(services, letsdj, seed):
    services.letsdj.sync(addition(announcement(load(AnnouncementSettings)), []))
    job = letsdj.preview("abcdefghijk")
    services.letsdj.poll()
    services.board.add([Job(purposes.PREVIEW, "abcdefghijk", id=job.id)])

    work_carelessly(services, random.Random(seed), take(services.board, Pool.PREVIEW))

    assert job.outcome
    assert not services.board.holds(job.id)
    assert len(job.reports) > 2
    assert (letsdj.violations, job.repeats) == ([], 0)
