"""A request to the console, with what the guard learnt about it."""

from urllib.parse import urlsplit

from falcon import Request, Response

from mediaserver.console.access.forms import Form
from mediaserver.console.access.sessions import Session
from roadie.settings.types import is_loopback

SESSION_COOKIE = "roadie_session"
BROWSER_COOKIE = "roadie_browser"

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto")


class Visit(Request):
    session: Session | None = None
    form: Form

    def text(self, name: str) -> str:
        return self.get_param(name) or ""

    def cookie(self, name: str) -> str:
        return self.cookies.get(name, "")

    @property
    def is_from_script(self) -> bool:
        return self.accept == "application/json"

    @property
    def is_plain_loopback(self) -> bool:
        """Whether the browser's address bar shows http:// and this machine."""
        if any(map(self.get_header, _PROXY_HEADERS)):
            return False
        # A proxy may rewrite Host and add nothing, but a form's Origin is the browser's own.
        try:
            address = urlsplit(self.get_header("Origin") or f"{self.scheme}://{self.netloc}")
        except ValueError:
            return False
        return address.scheme == "http" and is_loopback(address.hostname or "")


def set_cookie(req: Visit, resp: Response, name: str, value: str, seconds: int) -> None:
    # Without a path, the browser keeps it to the console's folder, wherever a proxy has put that.
    # Lax, so that the link on lets.dj arrives signed in.
    secure = not req.is_plain_loopback
    resp.set_cookie(name, value, max_age=seconds, secure=secure, http_only=True, same_site="Lax")
