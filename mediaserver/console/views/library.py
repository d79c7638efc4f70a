"""The Library page: find a song or one of the owner's files, play it, and correct which sound has no singer."""

import threading

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.add import ask_worker
from mediaserver.console.views.pages import PAGE_SIZE, View, go_to, link, page_of, render
from mediaserver.console.views.song import MAX_NAME_LENGTH, as_known
from mediaserver.media import send_media
from roadie.base.text import printable
from roadie.library.index import IndexSearch
from roadie.library.recipes import songs_of
from roadie.library.songs import OBSTACLE
from roadie.model import purposes
from roadie.model.own_files import File, Sound
from roadie.model.tracks import Track
from roadie.services import Services

_MOST_FILES = 50
_NAMES_KEPT_SECONDS = 300


class LibraryPage(View):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._search = IndexSearch(services.index)
        self._unloading: threading.Timer | None = None

    def on_get(self, req: Visit, resp: Response) -> None:
        services, query = self.services, req.text("q").strip()[:MAX_NAME_LENGTH]
        services.storage.require_mounted()
        saved = services.index.get([req.text("saved")]).get(req.text("saved"))
        leaving, number = set(services.removals.pending()), req.get_param_as_int("page")
        found = [it for it in self._search.find(query) if it not in leaving]
        if saved and saved.external_id not in found:
            query = saved.name
            found = [it for it in self._search.find(query) if it not in leaving]
        if saved and saved.external_id in found:
            number = found.index(saved.external_id) // PAGE_SIZE + 1
        page = page_of(found, number)
        tracks = services.index.get(page.rows).values()
        files = services.index.named(self._find_files(query)) if query else []
        of_files = {"files": files, "owned": services.index.present([it.external_id for it in files])}
        render(
            req, resp, "library.html", query=query, page=page, tracks=tracks, saved=saved, **of_files, **self._heading()
        )

    def on_get_heading(self, req: Visit, resp: Response) -> None:
        """What changes by itself while songs are being removed."""
        self.services.storage.require_mounted()
        render(req, resp, "library_heading.html", **self._heading())

    def on_get_play(self, req: Visit, resp: Response) -> None:
        """`/media` for a session, so that no page holds the media token."""
        send_media(self.services, req, resp, req.text("id"), by_owner=True)

    def _find_files(self, query: str) -> list[Track]:
        collection = self.services.collection
        # A large collection's names take tens of megabytes in each process, so they stay only while the owner searches.
        if not (self._unloading and self._unloading.is_alive()):
            self._unloading = threading.Timer(_NAMES_KEPT_SECONDS, collection.unload_names)
            self._unloading.daemon = True
            self._unloading.start()
        return [file.as_track(file_id) for file_id, file in collection.find(query).items()][:_MOST_FILES]

    def _heading(self) -> dict[str, object]:
        services = self.services
        pending = services.removals.pending()
        return {
            "totals": services.index.totals(),
            "file_count": services.collection.count(),
            "leaving": [as_known(services, external_id) for external_id in pending],
            "obstacle": OBSTACLE.read(services.redis) if pending else None,
        }


class FilePage(View):
    def on_get(self, req: Visit, resp: Response) -> None:
        services, (file_id, file) = self.services, self._find(req)
        made, outdated = songs_of(file_id, file), services.index.outdated()
        render(
            req,
            resp,
            "file.html",
            track=services.index.named([file.as_track(file_id)])[0],
            path=printable(file.path),
            sounds=self._sounds(file_id),
            chosen=services.recipes.sound_of(file_id),
            errors=sorted({outdated[it] for it in made if outdated.get(it)}),
            query=req.text("q"),
            is_saved=req.text("saved"),
        )

    def on_post(self, req: Visit, resp: Response) -> None:
        file_id, file = self._find(req)
        if not (sound := next((it for it in self._sounds(file_id) if it == req.form.text("sound")), None)):
            raise falcon.HTTPBadRequest(title="This file has no such sound", description="Choose one of the list.")
        self.services.recipes.choose_sound(file_id, file, sound)
        go_to(req, resp, link("file", id=file_id, q=req.text("q"), saved=1))

    def _sounds(self, file_id: str) -> dict[Sound, str]:
        found = ask_worker(self.services, purposes.SOUNDS, file_id).sounds or {}
        return {Sound(sound): label for sound, label in found.items()}

    def _find(self, req: Visit) -> tuple[str, File]:
        self.services.storage.require_mounted()
        if file := self.services.collection.get([req.text("id")]).get(req.text("id")):
            return req.text("id"), file
        raise falcon.HTTPNotFound(title="This file is not in the collection", description="It may have been moved.")
