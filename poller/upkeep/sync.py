"""Makes sure that lets.dj and the index hear of every song, whatever crashed."""

import structlog

from roadie.base.waiting import Due, on_the_clock
from roadie.letsdj.announcement import ANNOUNCED, Announcement
from roadie.letsdj.client import Refused, Unavailable
from roadie.letsdj.sync import Busy, pages
from roadie.services import Services

log = structlog.get_logger()

_OWED_SECONDS = 5  # Until then, the worker that published the song is probably syncing it.
_AFTER_REFUSAL_SECONDS = 60

# In one go. Beyond that, the fault is hardly with the songs.
_MOST_REFUSED_SONGS = 3


class LibrarySync:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._listed_epoch: str | None = None
        self._unindexed: set[str] | None = None
        self._unsent: list[list[str]] = [[]]
        self._announced: Announcement | None = None
        self._due = Due()

    def step(self) -> None:
        epoch, announced = self._services.board.epoch, ANNOUNCED.read(self._services.redis)
        # An empty page repeats a new announcement, in case the intake's got no answer.
        if announced != self._announced and [] not in self._unsent:
            self._unsent.append([])
        self._announced = announced
        try:
            if epoch != self._listed_epoch:
                # At start, and after Redis lost its data and with it the list of songs still to sync.
                ids = self._services.library.described_ids()
                self._unsent, self._unindexed = [*map(list, pages(ids)), []], set(ids)
                self._services.recipes.publish_preferred()
                self._listed_epoch = epoch
            if self._unindexed is not None and not self._services.index.is_complete():
                self._index_the_rest()  # Searches and repairs should not wait for lets.dj.
        finally:
            # Also without storage: lets.dj sends no job, not even a search, until it has the announcement.
            if self._due:
                self._send()
        self._index_the_rest()

    def _send(self) -> None:
        try:
            self._send_pages()
            if owed := self._services.catalogue.owed(for_seconds=on_the_clock(_OWED_SECONDS)):
                self._unsent.append(owed)
                self._send_pages()
        except (Busy, Unavailable):
            return
        except Refused:
            self._due.put_off(_AFTER_REFUSAL_SECONDS)

    def _index_the_rest(self) -> None:
        """A sync indexes what it sends. That leaves songs without a video, and all of them while lets.dj is away."""
        if self._unindexed is None:
            return
        for page in pages(list(self._unindexed)):
            self._services.index.put(filter(None, map(self._services.library.described, page)))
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
                    catalogue.owe(page, after_seconds=on_the_clock(_AFTER_REFUSAL_SECONDS))
                    refused_songs += 1
            del self._unsent[0]
