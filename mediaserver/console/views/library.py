"""The Library page: find a song and play it."""

from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import PAGE_SIZE, page_of, render
from mediaserver.console.views.song import MAX_NAME_LENGTH, as_known
from mediaserver.console.views.sound import FileSearch
from mediaserver.media import send_media
from roadie.library.index import IndexSearch
from roadie.library.removals import OBSTACLE
from roadie.services import Services


class LibraryPage:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._search = IndexSearch(services.index)
        self._files = FileSearch(services.collection)

    def on_get(self, req: Visit, resp: Response) -> None:
        services, query = self._services, req.text("q").strip()[:MAX_NAME_LENGTH]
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
        files = services.index.named(self._files.matching(query)) if query else []
        of_files = {"files": files, "owned": services.index.present([it.external_id for it in files])}
        render(
            req, resp, "library.html", query=query, page=page, tracks=tracks, saved=saved, **of_files, **self._heading()
        )

    def on_get_heading(self, req: Visit, resp: Response) -> None:
        """What changes by itself while songs are being removed."""
        self._services.storage.require_mounted()
        render(req, resp, "library_heading.html", **self._heading())

    def _heading(self) -> dict[str, object]:
        services = self._services
        pending = services.removals.pending()
        return {
            "totals": services.index.totals(),
            "file_count": services.collection.count(),
            "leaving": [as_known(services, external_id) for external_id in pending],
            "obstacle": OBSTACLE.read(services.redis) if pending else None,
        }


class Play:
    """`/media` for a session, so that no page holds the media token."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        send_media(self._services, req, resp, req.text("id"), by_owner=True)
