"""What the cluster has counted, as counters and histograms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, product
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

from poller.forum.requests.intake import Decline
from roadie.base.counters import BUCKET_SECONDS, Count
from roadie.letsdj.client import Call
from roadie.library.caches import Reason
from roadie.model.failures import POLICIES, Cause
from roadie.model.jobs import Phase
from roadie.model.purposes import Kind

_BOUNDS = [*(str(float(bound)) for bound in BUCKET_SECONDS), "+Inf"]


@dataclass(frozen=True)
class _Series:
    name: str
    meaning: str
    labels: tuple[str, ...]
    from_zero: tuple[tuple[str, ...], ...]
    """Label values that are exported before their first event, which `increase` would otherwise miss."""

    def values_of(self, count: Count) -> tuple[str, ...]:
        return tuple(count.labels.get(label, "") for label in self.labels)

    def totals(self, counts: list[Count]) -> Counter[tuple[str, ...]]:
        totals = Counter(dict.fromkeys(self.from_zero, 0))
        for count in counts:
            totals[self.values_of(count)] += count.value
        return totals

    def as_counter(self, counts: list[Count]) -> Metric:
        family = CounterMetricFamily(f"roadie_{self.name}", self.meaning, labels=self.labels)
        for values, total in self.totals(counts).items():
            family.add_metric(values, total)
        return family

    def as_histogram(self, buckets: list[Count], milliseconds: list[Count]) -> Metric:
        family = HistogramMetricFamily(f"roadie_{self.name}", self.meaning, labels=self.labels)
        fitting = {(self.values_of(count), count.labels["le"]): count.value for count in buckets}
        sums = self.totals(milliseconds)
        for values in self.totals(buckets):
            cumulative = accumulate(fitting.get((values, bound), 0) for bound in _BOUNDS)
            family.add_metric(values, list(zip(_BOUNDS, cumulative, strict=True)), sums[values] / 1000)
        return family


def _every(name: str, meaning: str, **labels: Iterable[str]) -> _Series:
    return _Series(name, meaning, tuple(labels), tuple(product(*labels.values())))


_JOBS = _Series(
    "jobs",
    "Jobs that ended, preloads included.",
    ("kind", "outcome", "cause"),
    (*product(Kind, ["done", "cancelled"], ["none"]), *product(Kind, ["failed"], Cause)),
)
_RETRIES = _every(
    "retries",
    "Attempts that failed and were tried again.",
    kind=Kind,
    cause=[cause for cause, policy in POLICIES.items() if policy.tries > 1],
)
_EXPIRED_LEASES = _every("expired_leases", "Work taken back from a silent worker.", kind=Kind)
_TALLIED = {"job": _JOBS, "retry": _RETRIES, "expired": _EXPIRED_LEASES}

_COUNTERS = (
    *_TALLIED.values(),
    _every(
        "letsdj_errors",
        "Calls to lets.dj that failed.",
        call=get_args(Call),
        reason=["network", "server", "rate_limit", "not_json", "token", "refused"],
    ),
    _every("downloaded_bytes", "Bytes from YouTube.", kind=[Kind.FETCH, Kind.PREVIEW]),
    _every(
        "prefetches", "Songs made ahead, and those that were then queued.", reason=Reason, result=["made", "queued"]
    ),
    _every("prefetch_bytes", "Their bytes, with those of unfinished ones.", reason=Reason, result=["spent", "queued"]),
    _every("served_bytes", "Bytes sent to players.", kind=["song", "preview"]),
    _every(
        "cache_lookups",
        "Looks for an answer that Roadie might already have.",
        cache=["library", "preview", "search", "extraction", "prefetch"],
        result=["hit", "miss"],
    ),
    _every("forum_posts", "Forum posts read."),
    _every("forum_requests", "Song requests found in the forum.", result=["accepted", *Decline]),
    _every("forum_replies", "Replies to the forum.", result=["sent", "held", "refused", "failed"]),
)

_HISTOGRAMS = (
    _every("wait_seconds", "From joining the queue to getting a slot.", kind=Kind, preload=["false", "true"]),
    _every("run_seconds", "From getting a slot to the attempt's end.", kind=Kind),
    _every("phase_seconds", "Time in each phase.", kind=[Kind.FETCH, Kind.PREVIEW], phase=Phase),
)


def of_tally(tally: dict[tuple[str, ...], int]) -> Iterator[Count]:
    for (event, *values), value in tally.items():
        series = _TALLIED[event]
        yield Count(series.name, dict(zip(series.labels, values, strict=True)), value)


def families(counts: Iterable[Count]) -> Iterator[Metric]:
    named: defaultdict[str, list[Count]] = defaultdict(list)
    for count in counts:
        named[count.name].append(count)
    for series in _COUNTERS:
        yield series.as_counter(named[series.name])
    for series in _HISTOGRAMS:
        yield series.as_histogram(named[f"{series.name}_bucket"], named[f"{series.name}_milliseconds"])
