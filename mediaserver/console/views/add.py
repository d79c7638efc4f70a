"""The Add page: search YouTube, hear a preview, and preload a song or a list."""

from collections.abc import Sequence
from dataclasses import dataclass

import falcon
from falcon import Response

from mediaserver.console.access.visit import Form, Visit
from mediaserver.console.views.pages import Problem, View, go_to, link, render
from mediaserver.console.views.preloads import newest_first
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import MAX_TERM_LENGTH, Job, Outcome, check_subject
from roadie.model.links import ForeignLink, Link, parse_link
from roadie.model.purposes import Kind, Purpose
from roadie.model.tracks import Track, is_youtube_id
from roadie.preloads.columns import Choice, UnclearColumns
from roadie.preloads.lists import (
    MAX_BYTES,
    MAX_WISHES,
    Reading,
    SongListError,
    Wish,
    doubt_about_accents,
    file_text,
    list_name,
    read_text,
)
from roadie.preloads.records import PreloadState
from roadie.services import Services

_TIMEOUT_SECONDS = 45
_FINISHED_SHOWN = 6


@dataclass(frozen=True)
class _Given:
    """A pasted list or a file. The form that asks for its columns carries it back, so the server keeps nothing."""

    field: str
    name: str
    text: str
    outcome: Reading | UnclearColumns
    doubt: str = ""

    @property
    def question(self) -> UnclearColumns | None:
        return self.outcome if isinstance(self.outcome, UnclearColumns) else None


class Add(View):
    def on_get(self, req: Visit, resp: Response) -> None:
        if batch_id := req.text("again"):
            self._show(req, resp, unclear=[self._stored_table(batch_id)], replaces=batch_id)
            return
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
        readings = [(given, given.outcome) for given in lists if isinstance(given.outcome, Reading)]
        if len(readings) < len(lists):
            resp.status = falcon.HTTP_400
            self._show(req, resp, unclear=lists, replaces=req.form.text("replaces"))
            return
        preloads = self.services.preloads
        batches = [
            preloads.add(it.wishes, given.name or list_name(it.wishes), note=it.note + given.doubt, table=it.table)
            for given, it in readings
        ]
        if earlier := preloads.get(req.form.text("replaces")):
            preloads.cancel(earlier.id)
            preloads.edit(earlier.id, [it.dismissed() for it in earlier.preloads if it.state is not PreloadState.READY])
        go_to(req, resp, link("batch", id=batches[0].id) if len(batches) == 1 else "add")

    def on_post_preview(self, req: Visit, resp: Response) -> None:
        video_id = check_subject(Kind.PREVIEW, req.form.text("id"))
        # A file's preview may be outdated, which only a worker checks.
        if not self.services.previews.has(video_id) or self.services.recipes.todays([video_id]):
            ask_worker(self.services, purposes.OWNERS_PREVIEW, video_id)
        go_to(req, resp, link("play", id=video_id, preview=1))

    def on_post_preload(self, req: Visit, resp: Response) -> None:
        video = Link("video", check_subject(Kind.FETCH, req.form.text("id")))
        text = video.url if is_youtube_id(video.id) else video.id
        batch = self.services.preloads.add([Wish(1, text, video, None)], text)
        go_to(req, resp, link("batch", id=batch.id))

    def _stored_table(self, batch_id: str) -> _Given:
        preloads = self.services.preloads
        if (batch := preloads.get(batch_id)) and (path := preloads.table_path(batch_id)).exists():
            name = batch.origin if batch.origin.lower().endswith((".csv", ".tsv", ".txt")) else ""
            try:
                read_text(text := path.read_text("utf-8", "replace"), name, Choice(wants_question=True))
            except UnclearColumns as question:
                return _Given("upload", name, text, question)
        raise falcon.HTTPNotFound(title="That list can't be read again", description="Paste it or choose its file.")

    def _search(self, query: str) -> Sequence[Track]:
        try:
            parse_link(check_subject(Kind.SEARCH, query))
        except ForeignLink as error:
            raise Failure(Cause.BAD_REQUEST, str(error)) from None
        return ask_worker(self.services, purposes.OWNERS_SEARCH, query).results or ()

    def _show(self, req: Visit, resp: Response, results: Sequence[Track] | None = None, **values: object) -> None:
        services, preloads = self.services, self.services.preloads
        services.storage.require_mounted()
        batches = newest_first(services, preloads.current_ids() + preloads.finished_ids()[-_FINISHED_SHOWN:])
        render(
            req,
            resp,
            "add.html",
            results=results,
            owned={track.external_id for track in results or () if services.library.find(track.external_id)},
            leaving=services.removals.pending(),
            batches=batches,
            max_term_length=MAX_TERM_LENGTH,
            max_wishes=MAX_WISHES,
            max_bytes=MAX_BYTES,
            **values,
        )


def ask_worker(services: Services, purpose: Purpose, subject: str) -> Outcome:
    """Raises Failure."""
    job = Job(purpose, check_subject(purpose.kind, subject), timeout_seconds=_TIMEOUT_SECONDS)
    if (found := next(services.checks.check_workers([job.purpose.pool]))).is_trouble:
        raise Failure(Cause.TIMEOUT, found.text)
    if (outcome := services.ask(job)).cause:
        raise Failure(outcome.cause, outcome.error or "")
    return outcome


def _read_lists(form: Form) -> list[_Given]:
    texts = {field: (form.text(f"{field}_name"), form.text(field)) for field in ("list", "upload")}
    doubts = {field: form.text(f"{field}_doubt") for field in texts}
    if form.upload:
        name, data = form.upload
        texts["upload"] = (name, text := file_text(data, name))
        doubts["upload"] = doubt_about_accents(data, text)
    lists = []
    for field, (name, text) in texts.items():
        has_headings = {"headings": True, "song": False}.get(form.text(f"{field}_first_row"))
        choice = Choice(form.text(f"{field}_title"), form.text(f"{field}_artist"), has_headings)
        try:
            reading = read_text(text, name, choice)
        except UnclearColumns as unclear:
            lists.append(_Given(field, name, text, unclear, doubts[field]))
            continue
        if reading.wishes:
            lists.append(_Given(field, name, text, reading, doubts[field]))
        elif name:
            raise SongListError(f"{name} has no songs in it. {reading.note}")
    if not lists:
        raise SongListError("The list has no songs in it. Paste some, or choose a file.")
    return lists
