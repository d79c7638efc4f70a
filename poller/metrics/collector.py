"""Reads the cluster afresh for each scrape. No read grows with the library."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from prometheus_client import Metric
from prometheus_client.registry import Collector

from poller.metrics import counts, gauges
from roadie.base.probe import Probe
from roadie.monitoring.forum_status import read_forum_status
from roadie.monitoring.playback import read_playback
from roadie.monitoring.troubles import TROUBLES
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
        self._party = Probe(lambda: [gauges.of_party(services.checks.summary()[0])])

    def collect(self) -> Iterator[Metric]:
        from_redis = self._redis.start(_PATIENCE_SECONDS)
        free_bytes = self._free_bytes.start(_PATIENCE_SECONDS)
        preview_bytes = self._preview_bytes.start(_PATIENCE_SECONDS)
        # The checks wait as long themselves, before they say that the disk is not answering.
        party = self._party.start(2 * _PATIENCE_SECONDS)

        read = _if_readable(from_redis)
        yield gauges.single("redis_up", "Whether Redis answered this poller.", read is not None)
        yield from gauges.of_storage(_if_readable(free_bytes), _if_readable(preview_bytes))
        yield from read or ()
        yield from _if_readable(party) or ()

    def _read_redis(self) -> list[Metric]:
        services = self._services
        overview = services.board.overview()
        return [
            *gauges.of_playback(read_playback(services.redis)),
            *gauges.of_board(overview),
            *gauges.of_workers(services.workers.alive(), overview),
            *gauges.of_library(services.index.totals()),
            *gauges.of_forum(read_forum_status(services.redis), overview.now),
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
