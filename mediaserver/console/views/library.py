"""The Library pages: find a song, play it, correct its name, remove it."""

import threading
from dataclasses import replace

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import go_to, link, render
from mediaserver.console.views.paging import page_of
from mediaserver.media import send_media
from roadie.base.text import one_line
from roadie.base.trouble import Trouble
from roadie.letsdj.sync import correct
from roadie.library.search import TrackSearch
from roadie.model.tracks import Track, is_external_id
from roadie.monitoring.troubles import explain
from roadie.services import Services

MAX_NAME_LENGTH = 300

_REMOVAL_WAIT_SECONDS = 3
_NOTICES = {"saved": "Saved. The poller passes the new name on to lets.dj.", "removed": "The song was removed."}


class LibraryPage:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._lock = threading.Lock()
        self._version: str | None = None
        self._search = TrackSearch([])

    def on_get(self, req: Visit, resp: Response) -> None:
        self._services.storage.require_mounted()
        totals, query = self._services.index.totals(), req.text("q").strip()[:MAX_NAME_LENGTH]
        page = page_of(self._search_at(totals.version).matching(query), req.get_param_as_int("page"))
        notice = _NOTICES.get(req.text("done"))
        render(req, resp, "library.html", totals=totals, query=query, page=page, notice=notice)

    def _search_at(self, version: str) -> TrackSearch:
        """Each process reads the index again only after it has changed."""
        with self._lock:
            if version != self._version:
                self._search = TrackSearch(self._services.index.tracks())
                self._version = version
            return self._search


class Song:
    """Its addresses carry the library's query and page, so that the owner comes back to the same place."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        if lost := self._lost(req):
            self._offer_removal(req, resp, lost)
        else:
            self._offer_correction(req, resp, self._find(req))

    def on_post(self, req: Visit, resp: Response) -> None:
        title, artist = one_line(req.form.text("title")), one_line(req.form.text("artist"))
        track = replace(self._find(req), title=title, artist=artist or None)
        if not title or max(len(title), len(artist)) > MAX_NAME_LENGTH:
            resp.status = falcon.HTTP_400
            error = f"A name can have up to {MAX_NAME_LENGTH} characters." if title else "A song needs a title."
            self._offer_correction(req, resp, track, error)
            return
        correct(self._services.redis, self._services.storage, track)
        go_to(req, resp, link("library", **_place(req), done="saved"))

    def on_get_remove(self, req: Visit, resp: Response) -> None:
        self._offer_removal(req, resp, self._lost(req) or self._find(req))

    def on_post_remove(self, req: Visit, resp: Response) -> None:
        track = self._lost(req) or self._find(req)
        try:
            self._services.catalogue.remove([track.external_id], wait_seconds=_REMOVAL_WAIT_SECONDS)
        except Trouble as error:
            resp.status = falcon.HTTP_409
            self._offer_removal(req, resp, track, str(explain(error)))
        else:
            go_to(req, resp, link("library", **_place(req), done="removed"))

    def _find(self, req: Visit) -> Track:
        self._services.storage.require_mounted()
        external_id = req.text("id")
        if not is_external_id(external_id) or (track := self._services.library.read(external_id)) is None:
            raise falcon.HTTPNotFound(title="This song is not in the library", description="It may have been removed.")
        return track

    def _lost(self, req: Visit) -> Track | None:
        """The song, if it is still listed though its video was deleted by hand."""
        self._services.storage.require_mounted()
        external_id = req.text("id")
        if not is_external_id(external_id) or self._services.library.read(external_id):
            return None
        return self._services.index.get([external_id]).get(external_id)

    def _offer_removal(self, req: Visit, resp: Response, track: Track, error: str | None = None) -> None:
        has_video = self._services.library.media_path(track.external_id).exists()
        render(req, resp, "remove.html", track=track, place=_place(req), error=error, has_video=has_video)

    def _offer_correction(self, req: Visit, resp: Response, track: Track, error: str | None = None) -> None:
        render(req, resp, "song.html", track=track, place=_place(req), error=error, max_length=MAX_NAME_LENGTH)


class Play:
    """`/media` for a session, so that no page holds the media token."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        send_media(self._services, req, resp, req.text("id"), by_owner=True)


def _place(req: Visit) -> dict[str, str]:
    return {name: req.text(name) for name in ("q", "page")}
