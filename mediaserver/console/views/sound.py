"""The owner's files in the console: finding them, and correcting which sound has no singer."""

import secrets
import threading

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import go_to, link, render
from roadie.base.text import printable
from roadie.library.collection import Collection
from roadie.model.jobs import OWNER_RANK, Job, Kind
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
        file_id, file = self._find(req)
        render(
            req,
            resp,
            "file.html",
            track=file.as_track(file_id),
            path=printable(file.path),
            sounds=list(Sound),
            chosen=self._services.sounds.of(file_id),
            query=req.text("q"),
            is_saved=req.text("saved"),
        )

    def on_post(self, req: Visit, resp: Response) -> None:
        (file_id, file), sounds = self._find(req), self._services.sounds
        try:
            sound = Sound(req.form.text("sound"))
        except ValueError:
            raise falcon.HTTPBadRequest(title="There is no such sound", description="Choose one of the list.") from None
        if sound != sounds.of(file_id):
            outdated = sounds.correct(file_id, file.youtube_id, sound)
            jobs = [Job(f"sound-{secrets.token_hex(8)}", Kind.FETCH, it, OWNER_RANK, local=True) for it in outdated]
            self._services.submit(jobs)
        go_to(req, resp, link("file", id=file_id, q=req.text("q"), saved=1))

    def _find(self, req: Visit) -> tuple[str, File]:
        self._services.storage.require_mounted()
        if file := self._services.collection.get([req.text("id")]).get(req.text("id")):
            return req.text("id"), file
        raise falcon.HTTPNotFound(title="This file is not in the collection", description="It may have been moved.")
