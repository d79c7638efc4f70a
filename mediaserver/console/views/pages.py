"""The two answers that a resource gives: a page, or somewhere to go."""

from urllib.parse import urlencode

import falcon
from falcon import Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from mediaserver.console.access.visit import Visit
from mediaserver.console.views import wording


def link(page: str, /, **query: object) -> str:
    """A relative address, without the parameters that are empty."""
    given = {name: value for name, value in query.items() if value}
    return f"{page}?{urlencode(given)}" if given else page


_templates = Environment(
    loader=PackageLoader("mediaserver.console"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["link"] = link
_templates.filters.update(wording.FILTERS)


def render(req: Visit, resp: Response, template: str, **values: object) -> None:
    resp.content_type = falcon.MEDIA_HTML
    resp.text = _templates.get_template(template).render(values, session=req.session)


def go_to(req: Visit, resp: Response, address: str) -> None:
    """The page's script is only told the address, so that it can stay where it is."""
    if req.is_from_script:
        resp.media = {"address": address}
    else:
        resp.status, resp.location = falcon.HTTP_303, address
