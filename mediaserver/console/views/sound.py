"""The owner's files in the console: finding them, and correcting which sound has no singer."""

import threading

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.add import ask_worker
from mediaserver.console.views.pages import go_to, link, render
from roadie.base.text import printable
from roadie.library.collection import Collection
from roadie.library.recipes import songs_of
from roadie.model import purposes
from roadie.model.own_files import File, Sound
from roadie.model.tracks import Track
from roadie.services import Services

_MOST_FILES = 50


_NAMES_KEPT_SECONDS = 300


class FileSearch:
    """A large collection's names take tens of megabytes in each process, so they stay only while the owner searches."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._unloading: threading.Timer | None = None

    def matching(self, query: str) -> list[Track]:
        if not (self._unloading and self._unloading.is_alive()):
            self._unloading = threading.Timer(_NAMES_KEPT_SECONDS, self._collection.unload_names)
            self._unloading.daemon = True
            self._unloading.start()
        return [file.as_track(file_id) for file_id, file in self._collection.find(query, _MOST_FILES).items()]


class FilePage:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        services, (file_id, file) = self._services, self._find(req)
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
        self._services.recipes.choose_sound(file_id, file, sound)
        go_to(req, resp, link("file", id=file_id, q=req.text("q"), saved=1))

    def _sounds(self, file_id: str) -> dict[Sound, str]:
        found = ask_worker(self._services, purposes.SOUNDS, file_id).sounds or {}
        return {Sound(sound): label for sound, label in found.items()}

    def _find(self, req: Visit) -> tuple[str, File]:
        self._services.storage.require_mounted()
        if file := self._services.collection.get([req.text("id")]).get(req.text("id")):
            return req.text("id"), file
        raise falcon.HTTPNotFound(title="This file is not in the collection", description="It may have been moved.")
