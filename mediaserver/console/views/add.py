"""The Add page: search YouTube, hear a preview, and preload a song or a list."""

from collections.abc import Sequence

import falcon
from falcon import Response

from mediaserver.console.access.forms import Form
from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import go_to, link, render
from mediaserver.console.views.preloads import newest_first
from mediaserver.console.views.problems import Problem
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import MAX_TERM_LENGTH, Job, Kind, Outcome, check_subject
from roadie.model.links import ForeignLink, Link, parse_link
from roadie.model.tracks import Track
from roadie.preloads.lists import MAX_BYTES, MAX_WISHES, SongListError, Wish, read_file, read_text
from roadie.services import Services

_TIMEOUT_SECONDS = 45
_FINISHED_SHOWN = 6


class Add:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        query = req.text("q").strip()
        try:
            results = self._search(query) if query else None
        except Failure as failure:
            problem = Problem.of(failure)
            resp.status = problem.status
            self._show(req, resp, query=query, search_problem=problem)
        else:
            self._show(req, resp, query=query, results=results)

    def on_post(self, req: Visit, resp: Response) -> None:
        """Preload a pasted list, a file or both."""
        try:
            lists = _read_lists(req.form)
        except SongListError as error:
            resp.status = falcon.HTTP_400
            self._show(req, resp, pasted=req.form.text("list"), list_error=str(error))
            return
        batches = [self._services.preloads.add(wishes, origin) for origin, wishes in lists]
        go_to(req, resp, link("batch", id=batches[0].id) if len(batches) == 1 else "add")

    def on_post_preview(self, req: Visit, resp: Response) -> None:
        video_id = check_subject(Kind.PREVIEW, req.form.text("id"))
        if not self._services.previews.has(video_id):
            self._ask(Kind.PREVIEW, video_id)
        go_to(req, resp, link("play", id=video_id, preview=1))

    def on_post_preload(self, req: Visit, resp: Response) -> None:
        video = Link("video", check_subject(Kind.FETCH, req.form.text("id")))
        origin = req.form.text("name")[:MAX_TERM_LENGTH] or video.url
        batch = self._services.preloads.add([Wish(1, video.url, video, None)], origin)
        go_to(req, resp, link("batch", id=batch.id))

    def _search(self, query: str) -> Sequence[Track]:
        try:
            parse_link(check_subject(Kind.SEARCH, query))
        except ForeignLink as error:
            raise Failure(Cause.BAD_REQUEST, str(error)) from None
        return self._ask(Kind.SEARCH, query).results or ()

    def _ask(self, kind: Kind, subject: str) -> Outcome:
        if (found := next(self._services.checks.check_workers([kind]))).is_trouble:
            raise Failure(Cause.TIMEOUT, found.text)
        outcome = self._services.ask(Job.of_owner(kind, subject, _TIMEOUT_SECONDS))
        if outcome.cause:
            raise Failure(outcome.cause, outcome.error or "")
        return outcome

    def _show(self, req: Visit, resp: Response, results: Sequence[Track] | None = None, **values: object) -> None:
        services, preloads = self._services, self._services.preloads
        services.storage.require_mounted()
        batches = newest_first(services, preloads.open_ids() + preloads.finished_ids()[-_FINISHED_SHOWN:])
        render(
            req,
            resp,
            "add.html",
            results=results,
            owned={track.external_id for track in results or () if services.library.find(track.external_id)},
            batches=batches,
            max_term_length=MAX_TERM_LENGTH,
            max_wishes=MAX_WISHES,
            max_bytes=MAX_BYTES,
            **values,
        )


def _read_lists(form: Form) -> list[tuple[str, list[Wish]]]:
    """Each list's origin and wishes."""
    lists = []
    if wishes := read_text(form.text("list")):
        lists.append(("Pasted list", wishes))
    if upload := form.upload:
        if not (wishes := read_file(upload.data, upload.name)):
            raise SongListError(f"{upload.name} has no songs in it.")
        lists.append((upload.name, wishes))
    if not lists:
        raise SongListError("The list has no songs in it. Paste some, or choose a file.")
    return lists
