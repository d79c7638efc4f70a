import os
import signal
import threading
from dataclasses import replace

import pytest

from poller.metrics import gauges
from roadie.base.waiting import Probe
from roadie.board.records import Overview
from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.purposes import Pool
from roadie.model.tracks import Track
from roadie.monitoring.workers import Worker
from sandbox.cluster import wait_until
from tests.deploy.scraping import get, health, scrape_until
from tests.support import take


@pytest.fixture
def cluster(make_cluster):
    return make_cluster().run_roles()


def test_the_series_follow_the_board_and_the_counters(cluster, services_of, letsdj):
    services = services_of(cluster)
    fresh = scrape_until(cluster)
    assert fresh("jobs_total", kind="fetch", outcome="failed", cause="bot_check") == 0
    assert fresh("retries_total", kind="search", cause="bot_check") == 0
    assert fresh("workers", kind="fetch") == 0
    assert fresh("forum_state") is None
    assert get(cluster.metrics_url.replace("/metrics", "/")).status_code == 404

    services.submit([Job(purposes.PRELOAD, "song0000001", id="later")])
    held = scrape_until(cluster, lambda it: it("oldest_wait_seconds", preload="true") > 0)
    assert held("queue_depth", kind="fetch", preload="true") == 1
    assert held("queue_depth", preload="false") == held("oldest_wait_seconds", preload="false") == 0

    letsdj.offer({"kind": "a kind made up by a stranger"}).wait(30)
    letsdj.search("a guest's own words")
    for seconds in (0.3, 0.4, 3, 5000):
        services.counters.observe("run_seconds", seconds, kind="fetch")
    services.counters.flush()
    later = scrape_until(cluster, lambda it: it("queue_depth", kind="search", preload="false"))
    bounds = ["0.25", "0.5", "2.0", "4.0", "600.0", "+Inf"]
    assert [later("run_seconds_bucket", kind="fetch", le=bound) for bound in bounds] == [0, 2, 2, 3, 3, 4]
    assert later("run_seconds_count", kind="fetch") == 4
    assert later("run_seconds_sum", kind="fetch") == 5003.7
    assert later("jobs_total", cause="bad_request") == 1
    assert not any(text in later.text for text in ("stranger", "own words", "song0000001"))

    take(services.board, host="nas")
    for holder, slots in (("nas", 2), ("another", 1)):
        services.workers.check_in(Worker(Pool.FETCH, "nas", holder, slots, "1.0", "2020.01.02", "deno"))
    busy = scrape_until(cluster)
    assert [busy("worker_slots", worker="fetch@nas", state=state) for state in ("busy", "free")] == [1, 2]
    assert busy("worker_info", ytdlp_version="2020.01.02") == 1


def test_a_scrape_reads_no_song(cluster, services_of):
    """Neither from the index, which would show in Redis's statistics, nor from the disk, where there are none."""
    services = services_of(cluster)
    wait_until(lambda: "library read" in cluster.log)
    song = Track("song0000000", "Title", "Artist", 200, None)
    services.index.put(replace(song, external_id=f"song{number:07}", size_bytes=3) for number in range(10_000))
    sent_before = cluster.redis.info("stats")["total_net_output_bytes"]

    scraped = scrape_until(cluster)

    assert (scraped("library_songs"), scraped("library_bytes")) == (10_000, 30_000)
    assert cluster.redis.info("stats")["total_net_output_bytes"] - sent_before < 10 * 10_000


def test_it_answers_through_every_outage_and_says_what_is_wrong(cluster):
    def expect(redis, storage):
        return scrape_until(cluster, lambda it: (it("redis_up"), it("storage_up")) == (redis, storage))

    expect(redis=1, storage=1)
    wait_until(lambda: health(cluster), "a healthy poller")

    marker = cluster.data_dir / "roadie.json"
    contents = marker.read_bytes()
    marker.unlink()
    assert expect(redis=1, storage=0)("storage_free_bytes") is None

    os.mkfifo(marker)  # Opening it blocks, as a hung mount does.
    assert expect(redis=1, storage=0)("library_songs") == 0
    assert health(cluster).status_code == 200
    cluster.redis_server.send_signal(signal.SIGSTOP)
    assert expect(redis=0, storage=0)("jobs_total") is None
    assert health(cluster).status_code == 503

    writer = os.open(marker, os.O_RDWR)
    marker.unlink()
    marker.write_bytes(contents)
    os.close(writer)
    cluster.redis_server.kill()
    cluster.redis_server.wait()
    assert expect(redis=0, storage=1)("storage_free_bytes") > 0
    assert health(cluster).text.startswith("Redis is not answering.")

    cluster.start_redis()
    expect(redis=1, storage=1)
    wait_until(lambda: health(cluster), "a healthy poller")


def test_a_second_poller_polls_without_the_port_and_later_takes_it_over(cluster, letsdj):
    scrape_until(cluster)
    cluster.role("poller")
    wait_until(lambda: "can't listen on ROADIE_METRICS_BIND" in cluster.log, "the warning")
    cluster.poller.send_signal(signal.SIGSTOP)
    polls = len(letsdj.polls)
    wait_until(lambda: len(letsdj.polls) > polls + 3, "the second poller's polls")

    cluster.poller.kill()
    cluster.poller.wait()

    assert scrape_until(cluster)("redis_up") == 1
    assert cluster.log.count("can't listen") == 1


def test_a_hung_probe_holds_one_thread_however_often_it_is_asked():
    released, asked = threading.Event(), []
    probe = Probe(lambda: asked.append(1) or released.wait())

    for _ in range(5):
        with pytest.raises(TimeoutError):
            probe.start(0.01)()
    answer = probe.start(60)
    released.set()

    assert answer() is True
    assert asked == [1]


@pytest.mark.parametrize(
    ("version", "days"), [("1970.01.03", [8]), ("1970.1.3", [8]), ("1970.01.03.232919", [8]), ("", []), ("dev", [])]
)
def test_the_age_of_ytdlp_comes_from_its_version(version, days):
    overview = Overview(now=10 * 86400, unsent_outcomes=0, party_at=0)
    *_, ages = gauges.of_workers([Worker(Pool.FETCH, "nas", "holder", 1, "1.0", version)], overview, [])
    assert [sample.value / 86400 for sample in ages.samples] == days
