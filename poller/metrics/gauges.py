"""The cluster's present state, read afresh for each scrape. No read grows with the library."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import TypeVar, get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from poller.metrics import counts
from roadie.base.waiting import Probe
from roadie.board.records import Overview
from roadie.model.purposes import Pool
from roadie.monitoring.checks import Topic, judge_playback
from roadie.monitoring.health import FORUM_STATUS, ForumState, ForumStatus
from roadie.monitoring.playback import PLAYBACK, Playback
from roadie.monitoring.troubles import TROUBLES, Finding
from roadie.monitoring.workers import Worker, release_date
from roadie.services import Services

T = TypeVar("T")

_PATIENCE_SECONDS = 2


class ClusterCollector(Collector):
    """What can't be read is left out, not shown as 0: that would look like a reset counter or an empty pool."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._redis = Probe(self._read_redis)
        self._free_bytes = Probe(self._read_free_bytes)
        # On its own because it may need both Redis and storage.
        self._preview_bytes = Probe(services.previews.size_bytes)
        self._party = Probe(lambda: services.checks.summary()[0])

    def collect(self) -> Iterator[Metric]:
        from_redis = self._redis.start(_PATIENCE_SECONDS)
        free_bytes = self._free_bytes.start(_PATIENCE_SECONDS)
        preview_bytes = self._preview_bytes.start(_PATIENCE_SECONDS)
        # The checks wait as long themselves, before they say that the disk is not answering.
        party = self._party.start(2 * _PATIENCE_SECONDS)

        read, free, previews = _if_readable(from_redis), _if_readable(free_bytes), _if_readable(preview_bytes)
        yield single("redis_up", "Whether Redis answered this poller.", read is not None)
        yield single("storage_up", "Whether this poller could read the storage's marker.", free is not None)
        if free is not None:
            yield single("storage_free_bytes", "Free space on shared storage.", free)
        if previews is not None:
            yield single("preview_bytes", "The size of all previews.", previews)
        yield from read or ()
        if answer := _if_readable(party):
            yield _answered("party_up", "Whether a guest can search, queue and play.", answer, answer.verdict == "ok")

    def _read_redis(self) -> list[Metric]:
        services = self._services
        overview, paused_seconds = services.board.overview(), services.youtube_pace.paused_seconds()
        totals, pools = services.index.totals(), services.workers.pools()
        return [
            *of_playback(PLAYBACK.read(services.redis)),
            *of_board(overview, pools),
            single("paused_seconds", "How much longer previews and preloads are paused.", paused_seconds),
            *of_workers(services.workers.alive(), overview, pools),
            single("library_songs", "Songs in the library.", totals.songs),
            single("library_bytes", "The size of all songs.", totals.size_bytes),
            *of_forum(FORUM_STATUS.read(services.redis), overview.now),
            *counts.families([*services.counters.read(), *counts.of_tally(overview.tally)]),
        ]

    def _read_free_bytes(self) -> int:
        # Under a missing mount, this would measure the wrong disk.
        self._services.storage.require_mounted()
        return self._services.storage.free_bytes()


def _if_readable(answer: Callable[[], T]) -> T | None:
    with suppress(*TROUBLES):  # The poller's loops log them.
        return answer()
    return None


def single(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"roadie_{name}", meaning, value=value)


def _labelled(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"roadie_{name}", meaning, labels=labels)


def _answered(name: str, meaning: str, answer: Finding, works: bool) -> Metric:
    family = _labelled(name, meaning, "answer", "remedy")
    family.add_metric([answer.text, answer.fix], works)
    return family


def of_playback(playback: Playback | None) -> Iterator[Metric]:
    if playback is None or not playback.is_known:
        return
    (answer,) = judge_playback(playback)[Topic.PLAYBACK]
    yield _answered("playback_up", "Whether the public address served the poller as a guest.", answer, playback.works)
    if certificate := playback.certificate:
        yield single("certificate_left_seconds", "Until the certificate ends.", certificate.left_seconds)
        yield single("certificate_lifetime_seconds", "The certificate's whole term.", certificate.lifetime_seconds)


def of_board(overview: Overview, pools: list[Pool]) -> Iterator[Metric]:
    by_state = {
        "waiting": _labelled("queue_depth", "Work that waits for a slot.", "kind", "preload"),
        "running": _labelled("running_work", "Work that holds a slot.", "kind", "preload"),
        "resting": _labelled("resting_work", "Work that waits out the pause before a retry.", "kind", "preload"),
    }
    oldest = _labelled("oldest_wait_seconds", "The longest present wait for a slot.", "kind", "preload")
    for pool, is_background in product(pools, (False, True)):
        labels = [pool, str(is_background).lower()]
        works = [work for work in overview.works if work.pool is pool and work.tier.is_background == is_background]
        for state, family in by_state.items():
            family.add_metric(labels, sum(work.state == state for work in works))
        oldest.add_metric(labels, max((work.seconds for work in works if work.state == "waiting"), default=0))
    yield from (*by_state.values(), oldest)

    poll_age = math.inf if overview.polled_at is None else overview.now - overview.polled_at
    yield single("last_poll_age_seconds", "Since any poller's last good poll; +Inf before the first.", poll_age)
    yield single("unsent_outcomes", "Outcomes that lets.dj has yet to accept.", overview.unsent_outcomes)


def of_workers(workers: list[Worker], overview: Overview, pools: list[Pool]) -> Iterator[Metric]:
    living = _labelled("workers", "Living workers.", "kind")
    for pool in pools:
        living.add_metric([pool], sum(worker.pool is pool for worker in workers))

    slots = _labelled("worker_slots", "Each worker's busy and free slots.", "worker", "kind", "state")
    tools = _labelled("worker_info", "Each worker's tools.", "worker", "kind", "ytdlp_version", "js_runtime")
    ages = _labelled("ytdlp_age_seconds", "Since the release of each worker's yt-dlp.", "worker", "kind")
    for worker in workers:
        labels = [worker.name, worker.pool]
        busy = worker.busy_slots(overview)
        slots.add_metric([*labels, "busy"], busy)
        slots.add_metric([*labels, "free"], worker.slots - busy)
        tools.add_metric([*labels, worker.ytdlp_version, worker.js_runtime or ""], 1)
        if released := release_date(worker.ytdlp_version):
            ages.add_metric(labels, overview.now - released.timestamp())
    yield from (living, slots, tools, ages)


def of_forum(status: ForumStatus | None, now: float) -> Iterator[Metric]:
    if status is None:
        return
    states = _labelled("forum_state", "1 for the state that the forum role last reported.", "state")
    for state in get_args(ForumState):
        states.add_metric([state], state == status.state)
    yield states
    yield single("forum_status_age_seconds", "Since the forum role last reported.", now - status.checked_at)
    if status.cursor is not None:
        yield single("forum_cursor", "The highest post id looked at.", status.cursor)
