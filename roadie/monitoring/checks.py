"""The one list of what can be wrong with a running Roadie. The commands, the console and notifications show it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import StrEnum, auto
from typing import Literal, get_args

from redis import Redis, RedisError

from roadie.base.files import MEGABYTE
from roadie.base.text import counted, span
from roadie.base.waiting import Probe
from roadie.board.board import Board
from roadie.board.recent import Pace
from roadie.library.collection import Collection
from roadie.library.index import ADOPTED_PER_HOUR, Index
from roadie.library.storage import Storage
from roadie.model.failures import POLICIES, Cause
from roadie.model.purposes import NEEDED_POOLS, Pool
from roadie.monitoring.health import check_tunnel
from roadie.monitoring.playback import PLAYBACK, Playback
from roadie.monitoring.troubles import TROUBLES, Act, Finding, explain
from roadie.monitoring.workers import Workers, has_just_started
from roadie.monitoring.ytdlp_warnings import YtdlpWarnings

# Longer than a poll that waits out every timeout.
_POLL_OVERDUE_SECONDS = 30
# About what a long evening downloads.
_LOW_DISK_BYTES = 2000 * MEGABYTE
_STORAGE_SECONDS = 2
_SONGS_NAMED = 3
_REFUSAL_SHOWN_SECONDS = 600
# Of its lifetime, which may be days or a year. Automatic renewal comes with a third left.
_CERTIFICATE_ENDING = 0.1
_UNTRIED = Finding("skip", "It isn't known whether guests can play: no poller has tried lately.")
_CAN_PLAY, CANT_PLAY = "Guests can play. ", "Guests can't play. "
_POOLS_ACT: dict[Pool, Act] = {Pool.SEARCH: "search", Pool.FETCH: "queue new songs"}
_NEW_WORK = tuple(_POOLS_ACT.values())


class Topic(StrEnum):
    """The gravest first."""

    REDIS = auto()
    STORAGE = auto()
    TUNNEL = auto()
    PLAYBACK = auto()
    POLLER = auto()
    WORKERS = auto()
    SYNC = auto()
    PAUSE = auto()
    COLLECTION = auto()
    LIBRARY = auto()
    CERTIFICATE = auto()
    DIFFERENCES = auto()
    WARNINGS = auto()


class Checks:
    def __init__(self, redis: Redis, board: Board, pace: Pace, storage: Storage | None) -> None:
        self._redis = redis
        self._board = board
        self._pace = pace
        self._index = Index(redis)
        self._storage = Probe(lambda: list(_check_storage(storage)))
        self._checks: dict[Topic, Callable[[], Iterable[Finding]]] = {
            Topic.REDIS: self._check_redis,
            Topic.STORAGE: self._check_storage_in_time,
            Topic.TUNNEL: lambda: check_tunnel(redis),
            Topic.PLAYBACK: lambda: judge_playback(PLAYBACK.read(redis))[Topic.PLAYBACK],
            Topic.POLLER: self._check_poller,
            Topic.WORKERS: self.check_workers,
            Topic.SYNC: self._check_sync,
            Topic.PAUSE: self._check_pause,
            Topic.COLLECTION: self._check_collection,
            Topic.LIBRARY: self._check_library,
            Topic.CERTIFICATE: lambda: judge_playback(PLAYBACK.read(redis))[Topic.CERTIFICATE],
            Topic.DIFFERENCES: self._check_differences,
            Topic.WARNINGS: YtdlpWarnings(redis).recent,
        }

    def run(self, *topics: Topic) -> dict[Topic, list[Finding]]:
        """These topics, or all. Without Redis, those that need it are left out."""
        found: dict[Topic, list[Finding]] = {}
        for topic in topics or Topic:
            if topic is Topic.STORAGE or not found.get(Topic.REDIS):
                try:
                    found[topic] = list(self._checks[topic]())
                except TROUBLES as trouble:
                    found[Topic.REDIS if isinstance(trouble, RedisError) else topic] = [explain(trouble)]
        return {topic: [_with_what_it_stops(topic, it) for it in findings] for topic, findings in found.items()}

    def troubles(self, *topics: Topic) -> list[Finding]:
        return [finding for found in self.run(*topics).values() for finding in found if finding.is_trouble]

    def summary(self) -> tuple[Finding, list[Finding]]:
        """Whether a guest can search, queue and play, and every trouble, those in that answer included."""
        found = self.run()
        (playback,) = found.get(Topic.PLAYBACK, [_UNTRIED])
        # Not the tunnel's trouble again, if it is why nothing plays.
        found[Topic.TUNNEL] = [it for it in found.get(Topic.TUNNEL, []) if it.text not in playback.text]
        troubles = [it for findings in found.values() for it in findings if it.is_trouble]
        return _judge_party(playback, troubles), troubles

    def holding_up_lists(self, pools: Iterable[Pool]) -> Finding | None:
        """Why a list that needs these workers stands still."""
        found = self.troubles(Topic.POLLER) or [*self.check_workers(pools), *self.troubles(Topic.PAUSE)]
        return next((it for it in found if it.is_trouble), None)

    def check_workers(self, pools: Iterable[Pool] | None = None) -> Iterator[Finding]:
        workers = Workers(self._redis)
        living, pools = workers.processes(), workers.pools() if pools is None else pools
        slots = {pool: sum(worker.slots for worker in living if worker.pool is pool) for pool in pools}
        if missing := [pool for pool, count in slots.items() if not count]:
            fix = f"Start `roadie worker {' '.join(missing)}`, or `roadie up`."
            stops = tuple(_POOLS_ACT[pool] for pool in missing if pool in _POOLS_ACT)
            verdict: Literal["warn", "fail"] = "warn" if set(missing).isdisjoint(NEEDED_POOLS) else "fail"
            yield Finding(verdict, f"No {' or '.join(missing)} worker is running.", fix, stops=stops)
        yield from (Finding("ok", f"{counted(n, f'{pool} job')} can run at once.") for pool, n in slots.items() if n)

    def _check_redis(self) -> list[Finding]:
        self._redis.ping()
        return []

    def _check_storage_in_time(self) -> list[Finding]:
        try:
            return self._storage.start(_STORAGE_SECONDS)()
        except TimeoutError:
            return [Finding("fail", "The provider's disk is not answering.", "Check the mount of ROADIE_DATA_DIR.")]

    def _check_poller(self) -> Iterator[Finding]:
        overview = self._board.overview()
        is_overdue = overview.now - (overview.polled_at or 0) > _POLL_OVERDUE_SECONDS
        if is_overdue and not (overview.polled_at and has_just_started(self._redis)):
            fix = "Start `roadie poller` or `roadie up`. If it runs, `roadie doctor` shows what lets.dj answers."
            yield Finding("fail", "No poller is running, or it can't collect jobs from lets.dj.", fix)
        else:
            yield Finding("ok", "The poller is collecting jobs.")

    def _check_sync(self) -> Iterator[Finding]:
        """Only a warning, since it outlasts its repair."""
        overview = self._board.overview()
        refusals = [job for job in overview.failures if job.cause is Cause.SYNC_REFUSED]
        if any(overview.now - job.at < _REFUSAL_SHOWN_SECONDS for job in refusals):
            yield Finding("warn", "lets.dj has lately refused a new song.", POLICIES[Cause.SYNC_REFUSED].remedy)

    def _check_differences(self) -> Iterator[Finding]:
        holders: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for worker in Workers(self._redis).processes():
            for trait, value in worker.traits.items():
                holders[trait][value].add(worker.name)
        for trait, values in sorted(holders.items()):
            if len(values) > 1:
                who = "; ".join(f"{value} on {', '.join(sorted(names))}" for value, names in sorted(values.items()))
                fix = "Make it the same on each, or the result depends on which worker takes a job."
                yield Finding("warn", f"Workers differ in {trait}: {who}.", fix)

    def _check_pause(self) -> Iterator[Finding]:
        if minutes := math.ceil(self._pace.paused_seconds() / 60):
            fix = f"They go on within {counted(minutes, 'minute')}. The party's songs are still fetched."
            yield Finding("warn", "YouTube is limiting Roadie, so previews and preloads are paused.", fix)

    def _check_collection(self) -> Iterator[Finding]:
        collection, workers = Collection(self._redis), Workers(self._redis).with_collection()
        if away := sorted(disk.path for disk in collection.away(workers)):
            fix = (
                "Connect or mount the disk. If it is gone for good, take it out of ROADIE_COLLECTION, "
                "or run `roadie collection scan --forget` if it lay below a folder that is named there."
            )
            text = "Some of your own karaoke files can't be read, so guests are not offered them."
            yield Finding("warn", text, fix, ", ".join(away))
        elif workers and not collection.disks() and (report := collection.report()) and report.troubles:
            text = "None of your own karaoke files can be read, so guests are not offered them."
            yield Finding("warn", text, "Check ROADIE_COLLECTION, and mount its folders.", " ".join(report.troubles))

    def _check_library(self) -> Iterator[Finding]:
        lost = self._index.lost()
        if coming := [external_id for external_id, error in lost.items() if not error]:
            yield Finding("warn", f"Lost from the disk, and being fetched again: {self._some(coming)}.")
        for error in sorted(set(filter(None, lost.values()))):
            songs = self._some([external_id for external_id in lost if lost[external_id] == error])
            fix = "Restore the files, or run `roadie library remove ID`. `roadie library verify` lists them all."
            yield Finding("fail", f"Lost from the disk, and can't be fetched again: {songs}. {error}", fix)
        outdated = self._index.outdated()
        for error in sorted(set(filter(None, outdated.values()))):
            songs = self._some([external_id for external_id in outdated if outdated[external_id] == error])
            text = f"These songs still play as they were, because they can't be made again: {songs}. {error}"
            yield Finding("warn", text, "Repair the file, or choose another sound for it in the console.")
        if unknown := self._index.unknown():
            fix = (
                f"Where guests may ask for songs, Roadie fetches up to {ADOPTED_PER_HOUR} of these an hour by itself. "
                "Fetch the rest with `roadie add https://youtu.be/ID`, or remove them with `roadie library remove ID`."
            )
            yield Finding("warn", f"A party asked for songs that Roadie has no record of: {self._some(unknown)}.", fix)

    def _some(self, external_ids: list[str]) -> str:
        first, more = external_ids[:_SONGS_NAMED], len(external_ids) - _SONGS_NAMED
        tracks = self._index.get(first)
        named = ", ".join(f"{tracks[it].name} ({it})" if it in tracks else it for it in first)
        return f"{named} and {more:,} more" if more > 0 else named


def _with_what_it_stops(topic: Topic, finding: Finding) -> Finding:
    stops = finding.stops
    match topic:
        case Topic.REDIS | Topic.POLLER | Topic.PAUSE:
            stops = _NEW_WORK
        case Topic.STORAGE if finding.verdict == "fail":
            is_only_full = finding.text == POLICIES[Cause.DISK_FULL].message
            stops = ("queue new songs",) if is_only_full else ("queue new songs", "play")
        case Topic.SYNC:
            stops = ("queue new songs",)
        case Topic.TUNNEL | Topic.PLAYBACK:
            stops = ("play",)
    return replace(finding, stops=stops) if finding.is_trouble else finding


def _judge_party(playback: Finding, troubles: list[Finding]) -> Finding:
    """A warning is about the last minutes, so it only raises a doubt."""
    stopping = [it for it in troubles if it.stops]
    causes = [it for it in stopping if it.verdict == "fail"] or stopping
    if not causes:
        return replace(playback, text=playback.text.replace(_CAN_PLAY, "Guests can search, queue and play. "))
    *others, last = (act for act in get_args(Act) if any(act in it.stops for it in causes))
    verb = "can't" if causes[0].verdict == "fail" else "may not be able to"
    acts = f"{', '.join(others)} or {last}" if others else last
    if playback.verdict == "skip":  # Or the answer would imply that guests can play.
        causes.append(playback)
    why = " ".join(it.text.removeprefix(CANT_PLAY) for it in causes)
    fix, detail = " ".join(it.fix for it in causes if it.fix), "; ".join(it.detail for it in causes if it.detail)
    return Finding(causes[0].verdict, f"Guests {verb} {acts}. {why}", fix, detail)


def judge_playback(playback: Playback | None) -> dict[Topic, list[Finding]]:
    if playback is None:
        return {Topic.PLAYBACK: [_UNTRIED], Topic.CERTIFICATE: []}
    found, certificate, ending = playback.finding, playback.certificate, []
    if not playback.is_known:
        answer = found
    elif not playback.works:
        answer = replace(found, text=CANT_PLAY + found.text)
    elif certificate:
        answer = replace(found, text=_CAN_PLAY + found.text)
    else:
        answer = replace(found, verdict="skip", text=f"Only this machine can play. {found.text}")
    if certificate and certificate.left_seconds < _CERTIFICATE_ENDING * certificate.lifetime_seconds:
        text = f"The certificate ends in {span(certificate.left_seconds)}, and then no guest can play."
        ending.append(Finding("warn", text, "Renew it. The proxy's log says why it hasn't."))
    return {Topic.PLAYBACK: [answer], Topic.CERTIFICATE: ending}


def _check_storage(storage: Storage | None) -> Iterator[Finding]:
    if storage is None:
        yield Finding("skip", "ROADIE_DATA_DIR is not set. Only search workers can do without it.")
        return
    storage.require_mounted()
    storage.require_room(0)
    if (free := storage.free_bytes()) < _LOW_DISK_BYTES:
        fix = "Free some space, or set ROADIE_LIBRARY_MAX_MB."
        yield Finding("warn", f"A long party could fill the disk, which has {free / 1e9:.1f} GB free.", fix)
    else:
        yield Finding("ok", f"{storage.root} holds the library, and has {free / 1e9:.1f} GB free.")
