"""The shared parts, wired together. Each is built on first use, and loads only the settings that it needs."""

import time
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from redis import Redis

from roadie.base.connection import connect
from roadie.base.counters import Counters
from roadie.board.board import Board
from roadie.board.recent import Events, Pace, Titles, Unplayable
from roadie.history import History
from roadie.letsdj.client import LetsDj
from roadie.letsdj.reporter import Reporter
from roadie.letsdj.sync import Catalogue
from roadie.library.caches import LastUsed, Prefetched, Previews
from roadie.library.collection import Collection
from roadie.library.index import Index, IndexSearch
from roadie.library.recipes import Recipes
from roadie.library.songbook import Songbook
from roadie.library.songs import Library, Removals
from roadie.library.storage import Storage
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job, Outcome
from roadie.model.name_search import NameSearch
from roadie.model.own_files import Disk
from roadie.model.tracks import Track
from roadie.monitoring.checks import Checks
from roadie.monitoring.workers import Workers
from roadie.monitoring.ytdlp_warnings import YtdlpWarnings
from roadie.preloads.batches import Preloads, new_batch, with_true_origin, with_true_states
from roadie.preloads.lists import MAX_WISHES
from roadie.preloads.records import Batch, Preload, PreloadState
from roadie.settings.groups import LetsDjSettings, MachineSettings, StorageSettings, Timings, load

if TYPE_CHECKING:
    from roadie.board.tickets import Tickets


class Services:
    def __init__(self) -> None:
        self.machine = load(MachineSettings)
        self.timings = load(Timings)
        self.redis: Redis = connect(self.machine.redis_address)
        self.board = Board(self.redis, self.timings)
        self.counters = Counters(self.redis)
        self.events = Events(self.redis)
        self.titles = Titles(self.redis)
        self.unplayable = Unplayable(self.redis)
        self.youtube_pace = Pace(self.redis, "youtube")
        self.index = Index(self.redis)
        self.library_names = IndexSearch(self.index)
        self.collection = Collection(self.redis)
        self.workers = Workers(self.redis)
        self.last_used = LastUsed(self.redis, "library")
        self.ytdlp_warnings = YtdlpWarnings(self.redis)

    @cached_property
    def checks(self) -> Checks:
        return Checks(self.redis, self.board, self.youtube_pace, self.storage if self.machine.data_dir else None)

    @cached_property
    def tickets(self) -> "Tickets":
        from roadie.board.tickets import Tickets  # Only here, as Celery would slow every command's start.

        return Tickets(self.redis, self.machine.redis_address)

    @cached_property
    def letsdj(self) -> LetsDj:
        return LetsDj(load(LetsDjSettings), self.timings, self.counters)

    @cached_property
    def reporter(self) -> Reporter:
        return Reporter(self.board, self.letsdj, self.timings)

    @cached_property
    def storage(self) -> Storage:
        return Storage(load(StorageSettings))

    @cached_property
    def library(self) -> Library:
        return Library(self.storage)

    @cached_property
    def previews(self) -> Previews:
        return Previews(self.storage, self.redis)

    @cached_property
    def recipes(self) -> Recipes:
        return Recipes(self.storage, self.redis)

    @cached_property
    def removals(self) -> Removals:
        return Removals(self.storage)

    @cached_property
    def history(self) -> History:
        return History(self.storage, self.redis)

    @cached_property
    def prefetched(self) -> Prefetched:
        return Prefetched(self.storage, self.redis)

    @cached_property
    def preloads(self) -> Preloads:
        return Preloads(self.storage)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.redis, self.board, self.letsdj, self.storage)

    def require(self, *parts: Literal["letsdj", "reporter", "storage", "tickets"]) -> None:
        """Build parts now, so that a wrong setting stops the role at its start, and every thread gets the same ones."""
        for part in parts:
            getattr(self, part)

    def disks_away(self) -> set[Disk]:
        return self.collection.away(self.workers.with_collection())

    def seconds_since_party(self) -> float:
        """Since the last request or play."""
        overview = self.board.overview()
        return overview.now - max(overview.party_at, self.last_used.latest(), self.previews.last_used.latest())

    def songbook(self, *, with_files: bool = True) -> Songbook:
        self.storage.require_mounted()
        files = (self.collection.names() if with_files else None) or NameSearch()
        return Songbook(self.redis, self.library_names, files, set(self.removals.pending()), self.disks_away())

    def preload_folder(self, folder: str, tracks: list[Track]) -> list[Batch]:
        """In as many lists as it takes."""
        parts, batches = [list(enumerate(tracks[at:][:MAX_WISHES], 1)) for at in range(0, len(tracks), MAX_WISHES)], []
        for number, part in enumerate(parts, start=1):
            name = (folder.rstrip("/") or "All your files") + (f" ({number} of {len(parts)})" if parts[1:] else "")
            lines = (Preload(str(n), n, it.external_id, PreloadState.FETCHING).named(it) for n, it in part)
            batches.append(replace(new_batch([], name), preloads=tuple(lines)))
            self.preloads.save(batches[-1])
        return batches

    def make_room(self, size: int, *, spare_previews: bool = False) -> None:
        """Delete what nobody has queued, prefetched songs first, until so many bytes fit or nothing is left."""
        for cache in (self.prefetched,) if spare_previews else (self.prefetched, self.previews):
            for stored in cache.stored() if self.storage.shortfall(size) else ():
                if self.storage.shortfall(size):
                    cache.delete([stored.name])

    def as_it_stands(self, batch: Batch) -> Batch:
        return with_true_states(with_true_origin(batch, self.index, self.titles), self.index, self.library)

    def submit(self, jobs: list[Job]) -> None:
        """Also sends the tickets that any other work lacks."""
        self.tickets.top_up(self.board.add(jobs))

    def ask(self, job: Job) -> Outcome:
        """Run one of the owner's jobs and wait for its outcome."""
        self.submit([job])
        give_up_at = time.monotonic() + (job.timeout_seconds or 0)
        while (status := self.board.follow([job.id]).get(job.id)) and time.monotonic() < give_up_at:
            if status.outcome:
                return status.outcome
            time.sleep(0.02)
        self.board.cancel([job.id])
        return Outcome.failed(Failure(Cause.TIMEOUT, f"No {job.purpose.pool} worker answered in time."))
