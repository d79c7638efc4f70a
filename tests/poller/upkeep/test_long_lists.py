"""The poller's steps, with the test as the only worker."""

import shutil

from poller.lead import Lead
from poller.upkeep.preloads import Preloading
from roadie.model.jobs import Outcome
from roadie.model.purposes import Pool
from roadie.model.tracks import Track
from tests.songs import preload
from tests.support import CHECKOUT, take


def poller_of(services):
    (lead := Lead(services.storage, "poller", 60)).renew()
    return Preloading(services, lead)


def work_off(services, pool, results=None):
    while lease := take(services.board, pool):
        track = None if results else Track(lease.subject, "A song")
        services.board.finish(lease, Outcome("done", results=results, track=track))


def test_a_step_costs_what_is_in_flight_and_a_successor_loses_nothing(services):
    batch, poller = preload(services, *(f"song{number:07}" for number in range(5000))), poller_of(services)
    poller.step()
    whole = services.storage.preloads / f"{batch.id}.json"
    written = whole.stat().st_ino
    work_off(services, Pool.FETCH)
    commands = services.redis.info("stats")["total_commands_processed"]
    poller.step()
    assert services.redis.info("stats")["total_commands_processed"] - commands < 400
    assert (whole.stat().st_ino, whole.with_suffix(".steps").stat().st_size < 2000) == (written, True)

    for _ in range(30):
        work_off(services, Pool.FETCH)
        poller.step()
    shutil.rmtree(services.storage.leaders)
    poller_of(services).step()
    assert services.preloads.get(batch.id).count("ready") == 124
    assert services.board.overview().works[0].subject == "song0000124"


def test_a_list_of_the_first_format_finishes(services):
    stored = CHECKOUT / "tests/library/format-1/preloads"
    shutil.copy(next(stored.glob("*.json")), services.storage.preloads)
    [batch_id], poller = services.preloads.open_ids(), poller_of(services)
    for _ in range(6):
        poller.step()
        work_off(services, Pool.SEARCH, (Track("found______", "A song"),))
        work_off(services, Pool.FETCH)
    assert (services.preloads.finished_ids(), services.preloads.get(batch_id).tally) == (
        [batch_id],
        "4 ready, 1 failed, 1 cancelled",
    )
