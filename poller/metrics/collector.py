"""Reads the cluster afresh for each scrape. No read grows with the library."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from prometheus_client import Metric
from prometheus_client.registry import Collector

from poller.metrics import counts, gauges
from roadie.base.counters import Count
from roadie.base.probe import Probe
from roadie.board import Overview
from roadie.library.index import Totals
from roadie.monitoring.forum_status import ForumStatus, read_forum_status
from roadie.monitoring.troubles import TROUBLES
from roadie.monitoring.workers import Worker
from roadie.services import Services

T = TypeVar("T")

_PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class _InRedis:
    overview: Overview
    counts: list[Count]
    workers: list[Worker]
    library: Totals
    forum: ForumStatus | None


class ClusterCollector(Collector):
    """What can't be read is left out, not shown as 0: that would look like a reset counter or an empty pool."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._redis = Probe(self._read_redis)
        self._free_bytes = Probe(self._read_free_bytes)
        # On its own because it may need both Redis and storage.
        self._preview_bytes = Probe(services.previews.size_bytes)

    def collect(self) -> Iterator[Metric]:
        from_redis = self._redis.start(_PATIENCE_SECONDS)
        free_bytes = self._free_bytes.start(_PATIENCE_SECONDS)
        preview_bytes = self._preview_bytes.start(_PATIENCE_SECONDS)

        read = _if_readable(from_redis)
        yield gauges.single("redis_up", "Whether Redis answered this poller.", read is not None)
        yield from gauges.of_storage(_if_readable(free_bytes), _if_readable(preview_bytes))
        if read:
            yield from gauges.of_board(read.overview)
            yield from gauges.of_workers(read.workers, read.overview)
            yield from gauges.of_library(read.library)
            yield from gauges.of_forum(read.forum, read.overview.now)
            yield from counts.families([*read.counts, *counts.of_tally(read.overview.tally)])

    def _read_redis(self) -> _InRedis:
        services = self._services
        return _InRedis(
            overview=services.board.overview(),
            counts=services.counters.read(),
            workers=services.workers.alive(),
            library=services.index.totals(),
            forum=read_forum_status(services.redis),
        )

    def _read_free_bytes(self) -> int:
        # Under a missing mount, this would measure the wrong disk.
        self._services.storage.require_mounted()
        return self._services.storage.free_bytes()


def _if_readable(answer: Callable[[], T]) -> T | None:
    with suppress(*TROUBLES):  # The poller's loops log them.
        return answer()
    return None
