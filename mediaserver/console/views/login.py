"""Signing in and out."""

import math
import re
from dataclasses import dataclass

import falcon
import structlog
from falcon import Response
from redis import RedisError

from mediaserver.console.access.sessions import SESSION_SECONDS, Attempts, Sessions, sender, unsigned
from mediaserver.console.access.visit import BROWSER_COOKIE, SESSION_COOKIE, Visit, set_cookie
from mediaserver.console.views.pages import go_to, link, render
from roadie.base.text import counted

log = structlog.get_logger()

_KNOWN_BROWSER_SECONDS = 365 * 86400
_PAGE = re.compile(r"[a-z]*(\?[!-~]*)?")


@dataclass
class Login:
    sessions: Sessions
    attempts: Attempts

    def on_get(self, req: Visit, resp: Response) -> None:
        if req.session is None:
            req.session = self.sessions.begin(signed_in=False)
            set_cookie(req, resp, SESSION_COOKIE, req.session.cookie, SESSION_SECONDS)
        if req.session.is_signed_in:
            go_to(req, resp, _next(req) or "./")
        else:
            _ask(req, resp, "Your sign-in ran out, so nothing was sent. Sign in to go on." * bool(req.text("unsent")))

    on_head = on_get

    def on_post(self, req: Visit, resp: Response) -> None:
        browser = self.sessions.known_browser(req.cookie(BROWSER_COOKIE))
        address = sender(req.remote_addr, req.get_header("X-Forwarded-For"))
        if seconds := self.attempts.spend(browser, address):
            resp.status, resp.retry_after = falcon.HTTP_429, str(seconds)
            wait = counted(math.ceil(seconds / 60), "minute")
            _ask(req, resp, f"Too many wrong passwords. Try again in {wait}.")
        elif not self.sessions.accepts(req.form.text("password")):
            log.warning("wrong console password")
            resp.status = falcon.HTTP_403
            _ask(req, resp, "That is not the password.")
        else:
            self.attempts.forgive(browser, address)
            set_cookie(req, resp, SESSION_COOKIE, self.sessions.begin(signed_in=True).cookie, SESSION_SECONDS)
            set_cookie(req, resp, BROWSER_COOKIE, self.sessions.mark_browser(), _KNOWN_BROWSER_SECONDS)
            go_to(req, resp, _next(req) or "./")

    def on_get_entrance(self, req: Visit, resp: Response) -> None:
        """The announced address has no final slash, which relative links need."""
        go_to(req, resp, "console/")

    on_head_entrance = on_get_entrance

    def on_get_session(self, req: Visit, resp: Response) -> None:
        """Tells an open page that it is still signed in, and its forms' present token."""
        assert req.session
        resp.media = {"csrf": req.session.csrf_token}

    def on_post_logout(self, req: Visit, resp: Response) -> None:
        cookie = req.cookie(SESSION_COOKIE)
        try:
            self.sessions.end(cookie)
        except RedisError:
            set_cookie(req, resp, SESSION_COOKIE, unsigned(cookie), SESSION_SECONDS)
            raise falcon.HTTPServiceUnavailable(
                title="This browser is signed out",
                description="Redis is not working, so anyone who had copied your sign-in could still use it. "
                "To end it for good, open the console in this browser once Redis is back.",
            ) from None
        resp.unset_cookie(SESSION_COOKIE)
        go_to(req, resp, "login")


def _next(req: Visit) -> str:
    """Only ever one of the console's own pages."""
    return req.text("next") if _PAGE.fullmatch(req.text("next")) else ""


def _ask(req: Visit, resp: Response, error: str) -> None:
    render(req, resp, "login.html", error=error, action=link("login", next=_next(req)))
