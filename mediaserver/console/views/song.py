"""Correcting a song's name, and removing songs.

These addresses carry the library's view, query and page, so that the owner comes back to the same place.
"""

from contextlib import suppress
from dataclasses import replace

import falcon
from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import View, go_to, link, render
from roadie.base.text import is_blank, one_line
from roadie.letsdj.sync import correct
from roadie.library.songs import UnreadableTrack
from roadie.model.tracks import Track, is_external_id
from roadie.services import Services

MAX_NAME_LENGTH = 300

_FIELDS = ("title", "artist")


def as_known(services: Services, external_id: str) -> Track:
    """Also a song whose files are damaged or gone. Its id stands in for a name that nothing remembers."""
    known = services.library.described(external_id) or services.index.get([external_id]).get(external_id)
    file = None if known else services.collection.get([external_id]).get(external_id)
    return known or (file.as_track(external_id) if file else Track(external_id, external_id))


class Song(View):
    def on_get(self, req: Visit, resp: Response) -> None:
        if track := self._find(req):
            self._show(req, resp, track, track)
        else:
            Remove(self.services).on_get(req, resp)

    def on_post(self, req: Visit, resp: Response) -> None:
        """Only the fields that the owner changed, since another device may have changed the rest."""
        if not (stored := self._find(req)):
            raise _gone()
        now = {"title": one_line(stored.title), "artist": one_line(stored.artist or "")}
        shown = {it: one_line(req.form.text(f"shown_{it}")) for it in _FIELDS} if req.form.text("shown_title") else now
        changed = {it: typed for it in _FIELDS if (typed := one_line(req.form.text(it))) != shown[it]}
        title, artist = (now | changed).values()
        track = replace(stored, title=title, artist=None if is_blank(artist) else artist)
        if is_blank(title):
            resp.status, error = 400, "A song needs a title."
        elif max(len(title), len(artist)) > MAX_NAME_LENGTH:
            resp.status, error = 400, f"A name can have up to {MAX_NAME_LENGTH} characters."
        elif any(now[it] not in (shown[it], typed) for it, typed in changed.items()):
            resp.status, error = 409, f"It is now “{stored.name}”. Save again to replace that."
        else:
            correct(self.services.redis, self.services.storage, track)
            go_to(req, resp, f"{link('library', **place_of(req), saved=track.external_id)}#song-{track.external_id}")
            return
        self._show(req, resp, track, stored, error)

    def _find(self, req: Visit) -> Track | None:
        """None if it has no video to describe, unless it is a file that has not been fetched."""
        services, external_id = self.services, req.text("id")
        services.storage.require_mounted()
        with suppress(UnreadableTrack):
            if is_external_id(external_id) and (size := services.library.size(external_id)):
                track = as_known(services, external_id)
                return replace(track, size_bytes=track.size_bytes or size)
        is_unfetched = services.collection.get([external_id]) and not services.index.get([external_id])
        return as_known(services, external_id) if is_unfetched else None

    def _show(self, req: Visit, resp: Response, track: Track, stored: Track, error: str = "") -> None:
        is_damaged = track.size_bytes and not self.services.library.described(track.external_id)
        values = {"place": place_of(req), "max_length": MAX_NAME_LENGTH, "is_damaged": is_damaged}
        render(req, resp, "song.html", track=track, stored=stored, error=error, **values)


class Remove(View):
    """The poller does the removing, so this machine needs no sync token."""

    def on_get(self, req: Visit, resp: Response) -> None:
        if req.text("id"):
            self._confirm(req, resp, self._chosen(req))
        else:
            go_to(req, resp, link("library", **place_of(req)))

    def on_post(self, req: Visit, resp: Response) -> None:
        if not _named(req):
            go_to(req, resp, "library")
            return
        external_ids = self._chosen(req)
        match req.form.text("do"):
            case "ask":
                self._confirm(req, resp, external_ids)
                return
            case "keep":
                self.services.removals.withdraw(external_ids)
            case _:
                self.services.removals.ask(external_ids)
        go_to(req, resp, link("library", **place_of(req)))

    def _chosen(self, req: Visit) -> list[str]:
        """Without those that have gone meanwhile."""
        services = self.services
        services.storage.require_mounted()
        named = list(filter(is_external_id, _named(req)))
        known = {*services.index.get(named), *services.removals.pending()}
        if not (found := [it for it in named if it in known or services.library.media_path(it).exists()]):
            raise _gone()
        return found

    def _confirm(self, req: Visit, resp: Response, external_ids: list[str]) -> None:
        tracks = [as_known(self.services, external_id) for external_id in external_ids]
        is_lost = not any(self.services.library.media_path(external_id).exists() for external_id in external_ids)
        render(req, resp, "remove.html", tracks=tracks, named=_named(req), place=place_of(req), is_lost=is_lost)


def _named(req: Visit) -> list[str]:
    """The ticked songs, or else the one in the address."""
    fields = req.form.fields if req.method == "POST" else ()
    return [it.removeprefix("song:") for it in fields if it.startswith("song:")] or req.text("id").split()


def place_of(req: Visit) -> dict[str, str]:
    return {name: req.text(name) for name in ("view", "q", "artist", "letter", "folder", "page")}


def _gone() -> falcon.HTTPNotFound:
    return falcon.HTTPNotFound(title="This song is not in the library", description="It may have been removed.")
