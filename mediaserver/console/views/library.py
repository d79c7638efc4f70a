"""The Library page: browse and print the songbook, mark a version, preload or turn a folder, and choose a sound."""

import threading

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.add import ask_worker
from mediaserver.console.views.pages import PAGE_SIZE, View, go_to, link, page_of, render
from mediaserver.console.views.song import MAX_NAME_LENGTH, as_known, place_of
from mediaserver.media import send_media
from roadie.base.connection import redis_time
from roadie.base.waiting import wait_for
from roadie.library.collection import LAST_SCAN, SCAN
from roadie.library.recipes import songs_of
from roadie.library.songbook import Songbook, in_order
from roadie.library.songs import OBSTACLE
from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.own_files import File, Sound

_NAMES_KEPT_SECONDS = 300
_SCAN_AWAITED_SECONDS = 20


class LibraryPage(View):
    _unloading: threading.Timer | None = None

    def on_get(self, req: Visit, resp: Response) -> None:
        services, place, number = self.services, place_of(req), req.get_param_as_int("page")
        book, place["q"] = self._open(place["view"]), place["q"].strip()[:MAX_NAME_LENGTH]
        if place["view"] == "artists" and not place["artist"]:
            artists = page_of(book.artists(place["letter"]), number)
            firsts = book.versions(songs[0] for songs in artists.rows)
            return render(req, resp, "artists.html", place=place, page=artists, firsts=firsts, **self._heading())
        folders = book.folders(place["folder"]) if place["view"] == "folders" else {}
        below = sorted({rest.partition("/")[0] for rest in folders.values()} - {""}, key=str.casefold)
        here = book.songs_in(folder for folder, rest in folders.items() if not rest)
        rows = [*below, *here] if place["view"] == "folders" else book.find(place["q"], place["artist"])
        saved = None
        for song in book.songs_of([req.text("saved")]):
            saved = as_known(services, req.text("saved"))
            if song not in rows:
                place, below, rows = dict.fromkeys(place, "") | {"q": saved.name}, [], book.find(saved.name)
            number = rows.index(song) // PAGE_SIZE + 1 if song in rows else 1
        page = page_of(rows, number)
        below = below[(page.number - 1) * PAGE_SIZE :][:PAGE_SIZE]
        songs = book.versions(page.rows[len(below) :]).values()
        ids = [it.track.external_id for versions in songs for it in versions]
        shown = {"files": services.collection.get(ids), "marked": services.index.preferred(ids), **self._heading()}
        shown |= {"below": below, "here": here, "turned": req.text("turned")}
        return render(req, resp, "library.html", place=place, page=page, songs=songs, saved=saved, **shown)

    def on_post(self, req: Visit, resp: Response) -> None:
        """Mark a version as its song's preferred one, or take the mark off."""
        book, chosen = self._open(), req.form.text("prefer") or req.form.text("unmark")
        for versions in book.versions(book.songs_of([chosen])).values():
            self.services.recipes.prefer(req.form.text("prefer") or None, (it.track.external_id for it in versions))
        go_to(req, resp, f"{link('library', **place_of(req), saved=chosen)}#song-{chosen}")

    def on_get_songbook(self, req: Visit, resp: Response) -> None:
        book, place, folder = self._open(req.text("view")), place_of(req), req.text("folder")
        songs = book.songs_in(book.folders(folder)) if folder else book.find(place["q"], place["artist"])
        lines = sorted((*song.partition("|")[::2], it[0].track) for song, it in book.versions(songs).items())
        render(req, resp, "songbook.html", place=place, by_title=req.text("by") == "title", lines=lines)

    def on_get_folder(self, req: Visit, resp: Response) -> None:
        plan = self._open().to_preload(req.text("folder"), self.services.storage.free_bytes())
        render(req, resp, "folder.html", folder=req.text("folder"), plan=plan)

    def on_post_folder(self, req: Visit, resp: Response) -> None:
        tracks, _ = self._open().to_preload(req.text("folder"), self.services.storage.free_bytes())
        batches = self.services.preload_folder(req.text("folder"), tracks)
        go_to(req, resp, link("batch", id=batches[0].id) if len(batches) == 1 else "lists")

    def on_post_turn(self, req: Visit, resp: Response) -> None:
        services, folder = self.services, req.text("folder")
        for within in (it for it, rest in self._open().folders(folder).items() if not rest):
            services.recipes.turn_folder(within)
        asked_at = redis_time(services.redis)

        def is_scanned() -> bool:
            if is_stale := not (report := services.collection.report()) or report.started_at < asked_at:
                services.submit([Job(purposes.SCAN, SCAN)])  # Each time, as a scan under way has missed the change.
            return not is_stale

        is_done = bool(services.workers.with_collection()) and wait_for(is_scanned, _SCAN_AWAITED_SECONDS, every=0.5)
        go_to(req, resp, link("library", view="folders", folder=folder, turned="now" if is_done else "later"))

    def on_get_scan(self, req: Visit, resp: Response) -> None:
        report, chosen = self.services.collection.report(), req.text("reason")
        groups = report.by_reason() if report else {}
        page = page_of(groups.get(chosen, []), req.get_param_as_int("page"))
        render(req, resp, "scan.html", report=report, groups=groups, chosen=chosen, page=page)

    def on_get_heading(self, req: Visit, resp: Response) -> None:
        """What changes by itself while songs are being removed."""
        self.services.storage.require_mounted()
        render(req, resp, "library_heading.html", **self._heading())

    def on_get_play(self, req: Visit, resp: Response) -> None:
        """`/media` for a session, so that no page holds the media token."""
        send_media(self.services, req, resp, req.text("id"), by_owner=True)

    def _open(self, view: str = "") -> Songbook:
        # A large collection's names take tens of megabytes in each process, so they stay only while the owner browses.
        if not (self._unloading and self._unloading.is_alive()):
            caches = self.services.collection.unload_names, in_order.cache_clear
            self._unloading = threading.Timer(_NAMES_KEPT_SECONDS, lambda: [unload() for unload in caches])
            self._unloading.daemon = True
            self._unloading.start()
        return self.services.songbook(with_files=view != "library")

    def _heading(self) -> dict[str, object]:
        services = self.services
        pending = services.removals.pending()
        return {
            "totals": services.index.totals(),
            "file_count": services.collection.count(),
            "is_scanned": LAST_SCAN.exists(services.redis),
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
            path=file.path,
            sounds=self._sounds(file_id),
            chosen=services.recipes.sound_of(file_id),
            errors=sorted({outdated[it] for it in made if outdated.get(it)}),
            place=place_of(req),
            is_saved=req.text("saved"),
        )

    def on_post(self, req: Visit, resp: Response) -> None:
        file_id, file = self._find(req)
        if not (sound := next((it for it in self._sounds(file_id) if it == req.form.text("sound")), None)):
            raise falcon.HTTPBadRequest(title="This file has no such sound", description="Choose one of the list.")
        self.services.recipes.choose_sound(file_id, file, sound)
        go_to(req, resp, link("file", id=file_id, **place_of(req), saved=1))

    def _sounds(self, file_id: str) -> dict[Sound, str]:
        found = ask_worker(self.services, purposes.SOUNDS, file_id).sounds or {}
        return {Sound(sound): label for sound, label in found.items()}

    def _find(self, req: Visit) -> tuple[str, File]:
        self.services.storage.require_mounted()
        if file := self.services.collection.get([req.text("id")]).get(req.text("id")):
            return req.text("id"), file
        raise falcon.HTTPNotFound(title="This file is not in the collection", description="It may have been moved.")
