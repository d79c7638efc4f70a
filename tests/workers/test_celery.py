"""Celery's own commands tell the truth about Roadie's workers."""

import json
import subprocess
import sys
import threading

import pytest
from celery import Celery

from roadie.board.tickets import broker_settings
from sandbox.cluster import wait_until
from tests.faults.rig import song
from tests.support import DONE, PATIENCE

CELERY = [sys.executable, "-P", "-m", "celery", "-A", "workers"]


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ROADIE_STALL_SECONDS="60")  # A slow line holds the downloads here.


@pytest.fixture
def app(cluster):
    with Celery(set_as_current=False) as app:
        app.conf.update(broker_settings(cluster.environment["ROADIE_REDIS_URL"]))
        yield app


def test_inspect_shows_each_worker_and_the_song_that_is_really_being_fetched(cluster, app, letsdj, youtube):
    cluster.run_roles("fetch")
    cluster.role("worker", "fetch")
    wait_until(lambda: cluster.slots() == 2, "a second worker")
    youtube.mbit = 0.5
    with letsdj.together():
        jobs = [letsdj.fetch(song(name), position=place) for place, name in ((9, "last"), (1, "one"), (2, "two"))]
    wait_until(lambda: all(job.phases for job in jobs[1:]), "two fetches to begin")

    command = [*CELERY, "inspect", "active", "--json", "--timeout", "3"]
    active = json.loads(subprocess.check_output(command, cwd=cluster.folder, env=cluster.environment))
    tasks = [task for tasks in active.values() for task in tasks]
    assert sorted(name.partition("@")[0] for name in active) == ["fetch", "fetch2"]
    assert {task["name"] for task in tasks} == {"roadie.fetch"}
    assert sorted(task["args"] for task in tasks) == [["fetch", song("one")], ["fetch", song("two")]]

    youtube.mbit = 400
    assert [job.wait(PATIENCE) for job in jobs] == [DONE] * 3
    stats = app.control.inspect(timeout=PATIENCE, limit=2).stats().values()
    assert [it["pool"]["max-concurrency"] for it in stats] == [1, 1]
    assert sum(it["total"]["roadie.fetch"] for it in stats) == 3


@pytest.mark.thorough
def test_celery_starts_a_worker_that_sends_events_and_stops_it(cluster, app, letsdj, youtube):
    events = []

    def listen():
        with app.connection() as connection:
            receiver = app.events.Receiver(connection, handlers={"*": events.append})
            for _ in receiver.itercapture(wakeup=True):
                if events and events[-1]["type"] == "worker-offline":
                    return

    threading.Thread(target=listen, daemon=True).start()
    cluster.run_roles()
    worker = cluster.spawn([*CELERY, "worker", "-Q", "fetch,search", "-c", "2", "-E", "--without-mingle"])
    wait_until(lambda: cluster.slots() and events, "the worker to start")

    assert letsdj.search("any song").wait(PATIENCE)["results"]
    assert "private" in letsdj.fetch("private____").wait(PATIENCE)["error"]
    wait_until(lambda: {"task-succeeded", "task-failed"} <= {it["type"] for it in events}, "the tasks' events")
    received = {it["name"]: it["args"] for it in events if it["type"] == "task-received"}
    assert received == {"roadie.search": "('search', 'any song')", "roadie.fetch": "('fetch', 'private____')"}

    youtube.mbit = 0.5
    job = letsdj.fetch(song("handedback"))
    wait_until(lambda: "downloading" in job.phases, "the download")
    app.control.shutdown()
    assert worker.wait(PATIENCE) == 0
    assert cluster.slots() == 0
    youtube.mbit = 400
    cluster.role("worker", "fetch")
    assert job.wait(PATIENCE) == DONE
    assert "lease expired" not in cluster.log


def test_a_redis_user_without_channels_can_still_work(cluster, letsdj):
    cluster.redis.acl_setuser("plain", enabled=True, passwords=["+secret"], keys=["*"], commands=["+@all"])
    cluster.run_roles()
    address = cluster.environment["ROADIE_REDIS_URL"].rpartition("@")[2]
    cluster.role("worker", "search", ROADIE_REDIS_URL=f"redis://plain:secret@{address}")
    assert letsdj.search("any song").wait(PATIENCE)["results"]
    assert "Connection to broker lost" not in cluster.log
