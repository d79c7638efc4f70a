"""Makes sure that lets.dj and the index hear of every song, whatever crashed."""

import time

import structlog

from roadie.catalogue import Busy, pages
from roadie.letsdj import Refused, Unavailable
from roadie.library import UnreadableTrack
from roadie.services import Services

log = structlog.get_logger()

# In units of ROADIE_RETRY_SECONDS.
_OWED_FOR = 5  # Until then, the worker that published the song is probably syncing it.
_AFTER_REFUSAL = 60


class Librarian:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._unit = services.timings.retry_seconds
        self._indexed_epoch: str | None = None
        # An empty page repeats the announcement, in case the first one got no answer.
        self._unsent: list[list[str]] = [[]]
        self._not_before = 0.0

    def step(self) -> None:
        epoch = self._services.board.epoch
        try:
            if epoch != self._indexed_epoch:
                self._take_stock()
                self._indexed_epoch = epoch
        finally:
            # Also without storage: lets.dj sends no job, not even a search, until it has the announcement.
            if time.monotonic() >= self._not_before:
                self._send()

    def _send(self) -> None:
        for send in (self._send_pages, self._send_owed):
            try:
                send()
            except (Busy, Unavailable):
                return
            except Refused:
                self._not_before = time.monotonic() + _AFTER_REFUSAL * self._unit

    def _take_stock(self) -> None:
        """At start, and after Redis lost its data and with it the list of songs still to sync."""
        library, index = self._services.library, self._services.index
        indexed = index.ids()
        ids = library.ids()
        for page in pages(ids):
            index.put(filter(None, map(library.find, page)))
        index.drop([gone for gone in indexed - set(ids) if not self._exists(gone)])
        self._unsent = [list(page) for page in pages(ids)] or [[]]
        log.info("library read", songs=len(ids))

    def _exists(self, external_id: str) -> bool:
        """A network disk's listing can lag behind its files."""
        try:
            return self._services.library.read(external_id) is not None
        except UnreadableTrack:
            return True

    def _send_pages(self) -> None:
        while self._unsent:
            try:
                self._services.catalogue.sync(self._unsent[0], recent=False)
            except Refused:
                # The other pages go first next time, in case it is this one that lets.dj dislikes.
                self._unsent.append(self._unsent.pop(0))
                raise
            self._unsent.pop(0)

    def _send_owed(self) -> None:
        catalogue = self._services.catalogue
        if owed := catalogue.owed(for_seconds=_OWED_FOR * self._unit):
            catalogue.sync(owed, recent=False)
