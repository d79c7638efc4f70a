import pytest

from roadie.preloads.lists import read_lines
from roadie.preloads.records import PreloadState
from sandbox.cluster import wait_until
from tests.songs import downloading, finished, link, preload, running_fetches


@pytest.fixture
def cluster(working):
    return working


def test_a_party_fetch_takes_the_only_slot_and_goes_before_every_waiting_preload(cluster, services):
    cluster.youtube.mbit = 0.5
    preloads = ["preload_a__", "preload_b__"]
    batch = preload(services, *preloads)
    downloading(services, preloads[0])
    with cluster.letsdj.together():
        jobs = [cluster.letsdj.fetch("party_next_", 1), cluster.letsdj.fetch("party_last_", 10**12)]
    downloading(services, "party_next_")
    cluster.youtube.mbit = 400

    assert {it.state for it in finished(services, batch).preloads} == {PreloadState.READY}
    assert [job.status for job in jobs] == ["done", "done"]
    assert list(cluster.letsdj.tracks)[-4:] == ["party_next_", "party_last_", *preloads]


def test_preloads_survive_a_redis_flush_and_a_restart(cluster, services):
    cluster.youtube.mbit = 0.5
    batch = services.preloads.add(read_lines([link("survivor___"), "Marlow Finch - Paper Lanterns"]), "a test")
    downloading(services, "survivor___")
    cluster.redis.flushall()
    downloading(services, "survivor___")
    for process in (cluster.poller, cluster.roles["fetch"]):
        process.terminate()
        process.wait()
    cluster.redis.flushall()
    cluster.youtube.mbit = 400
    cluster.poller, cluster.roles["fetch"] = cluster.role("poller"), cluster.role("worker", "fetch")

    done = finished(services, batch).preloads
    assert [it.state for it in done] == [PreloadState.READY] * 2
    assert {it.external_id for it in done} <= cluster.letsdj.tracks.keys()


def test_a_preload_with_a_slot_of_its_own_leaves_the_link_to_a_party_fetch(cluster, services):
    second_worker = cluster.role("worker", "fetch")
    wait_until(lambda: sum(it.slots for it in services.workers.alive() if it.pool == "fetch") == 2, "a second slot")
    cluster.youtube.mbit = 1.5  # Any slower, and four streams at once would count as stalled.
    batch = preload(services, "head_start_")
    downloading(services, "head_start_")
    cluster.letsdj.fetch("overtaker__")
    downloading(services, "overtaker__")
    cluster.youtube.mbit = 4

    def preload_when_party_is_at(percent):
        def look():
            running = running_fetches(services)
            return (running["overtaker__"].percent or 0) >= percent and running["head_start_"]

        work = wait_until(look, f"the party's song to reach {percent}%")
        return work.lease, work.phase, work.percent

    assert preload_when_party_is_at(35) == preload_when_party_is_at(60)
    cluster.youtube.mbit = 400
    assert finished(services, batch).preloads[0].state is PreloadState.READY
    second_worker.terminate()
    second_worker.wait()


def test_a_damaged_batch_holds_up_no_other(cluster, services, roadie):
    damaged = services.storage.preloads / "0-damaged.json"
    damaged.write_text("{")
    assert finished(services, preload(services, "private____")).preloads[0].cause == "private"
    assert "0-damaged.json is damaged" in roadie(cluster, "library", "preloads").stderr
    damaged.unlink()
