"""The History page."""

from itertools import groupby

from falcon import Response

from mediaserver.console.access.visit import Visit
from mediaserver.console.views.pages import render
from mediaserver.console.views.paging import page_of
from roadie.monitoring.history import as_csv, evenings, last_party, most_played, not_found
from roadie.services import Services


class HistoryPage:
    def __init__(self, services: Services) -> None:
        self._services = services

    def on_get(self, req: Visit, resp: Response) -> None:
        events = self._services.history.read()
        by_day = {evening.day: evening for evening in evenings(events)}
        page = page_of(events[::-1], req.get_param_as_int("page"))
        shown = [(by_day[day], list(theirs)) for day, theirs in groupby(page.rows, lambda event: event.evening)]
        party, played, missed = last_party(events), most_played(events), not_found(events)
        render(req, resp, "history.html", page=page, shown=shown, party=party, played=played, missed=missed)

    def on_get_csv(self, req: Visit, resp: Response) -> None:
        resp.data = as_csv(self._services.history.read())
        resp.content_type, resp.downloadable_as = "text/csv; charset=utf-8", "roadie-history.csv"
