"""Makes sure that lets.dj and the index hear of every song, whatever crashed."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import structlog

from roadie.letsdj.announcement import Announcement
from roadie.letsdj.client import Refused, Unavailable
from roadie.letsdj.sync import Busy, pages, stored_announcement
from roadie.library.songs import Library, UnreadableTrack
from roadie.model.tracks import Track
from roadie.services import Services

log = structlog.get_logger()

# In units of ROADIE_RETRY_SECONDS.
_OWED_FOR = 5  # Until then, the worker that published the song is probably syncing it.
_AFTER_REFUSAL = 60

# In one go. Beyond that, the fault is hardly with the songs.
_MOST_REFUSED_SONGS = 3


class LibrarySync:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._unit = services.timings.retry_seconds
        self._listed_epoch: str | None = None
        self._unindexed: set[str] | None = None
        self._unsent: list[list[str]] = [[]]
        self._announced: Announcement | None = None
        self._not_before = 0.0

    def step(self) -> None:
        epoch, announced = self._services.board.epoch, stored_announcement(self._services.redis)
        # An empty page repeats a new announcement, in case the intake's got no answer.
        if announced != self._announced and [] not in self._unsent:
            self._unsent.append([])
        self._announced = announced
        try:
            if epoch != self._listed_epoch:
                self._take_stock()
                self._listed_epoch = epoch
            if self._unindexed is not None and not self._services.index.is_complete():
                self._index_the_rest()  # Searches and repairs should not wait for lets.dj.
        finally:
            # Also without storage: lets.dj sends no job, not even a search, until it has the announcement.
            if time.monotonic() >= self._not_before:
                self._send()
        self._index_the_rest()

    def _send(self) -> None:
        try:
            self._send_pages()
            if owed := self._services.catalogue.owed(for_seconds=_OWED_FOR * self._unit):
                self._unsent.append(owed)
                self._send_pages()
        except (Busy, Unavailable):
            return
        except Refused:
            self._not_before = time.monotonic() + _AFTER_REFUSAL * self._unit

    def _take_stock(self) -> None:
        """At start, and after Redis lost its data and with it the list of songs still to sync."""
        ids = self._services.library.described_ids()
        self._unsent, self._unindexed = [*map(list, pages(ids)), []], set(ids)

    def _index_the_rest(self) -> None:
        """A sync indexes what it sends. That leaves songs without a video, and all of them while lets.dj is away."""
        if self._unindexed is None:
            return
        for page in pages(list(self._unindexed)):
            self._services.index.put(_descriptions(self._services.library, page))
        self._services.storage.require_mounted()
        self._services.index.note_complete()
        self._unindexed = None
        log.info("library read", songs=self._services.index.totals().songs)

    def _send_pages(self) -> None:
        """A refused page is halved until the song at fault stands alone, so that it holds up no other."""
        catalogue, refused_songs = self._services.catalogue, 0
        while self._unsent:
            page = self._unsent[0]
            try:
                sent = catalogue.sync(page, recent=False)
                if self._unindexed:
                    self._unindexed -= {track.external_id for track in sent}
            except Refused as refusal:
                if refusal.is_about_token or not page or refused_songs == _MOST_REFUSED_SONGS:
                    raise
                if middle := len(page) // 2:
                    self._unsent[1:1] = [page[:middle], page[middle:]]
                else:
                    log.error("lets.dj refuses this song; it will be sent again", song=page[0])
                    catalogue.owe(page, after_seconds=_AFTER_REFUSAL * self._unit)
                    refused_songs += 1
            del self._unsent[0]


def _descriptions(library: Library, external_ids: Iterable[str]) -> Iterator[Track]:
    for external_id in external_ids:
        with suppress(UnreadableTrack):
            yield library.description(external_id)
