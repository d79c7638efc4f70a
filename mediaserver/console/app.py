"""The console's routes."""

from contextlib import suppress
from pathlib import Path

import falcon
from falcon import Response
from pydantic import SecretStr

from mediaserver.console.access.guard import Guard
from mediaserver.console.access.sessions import Attempts, Sessions
from mediaserver.console.access.visit import Visit
from mediaserver.console.views.add import Add
from mediaserver.console.views.library import LibraryPage, Play
from mediaserver.console.views.login import Entrance, Login, Logout, SessionCheck
from mediaserver.console.views.now import HistoryPage, Now
from mediaserver.console.views.pages import show_problem
from mediaserver.console.views.preloads import BatchPage, Lists
from mediaserver.console.views.song import Remove, Song
from mediaserver.console.views.sound import FilePage
from roadie.services import Services
from roadie.settings.groups import LetsDjSettings, SettingsError, load


def create_console(services: Services, password: SecretStr, media_token: SecretStr) -> falcon.App[Visit, Response]:
    _require_own_password(password, media_token)
    sessions = Sessions(services.redis, password.get_secret_value())
    app = falcon.App(request_type=Visit, middleware=[Guard(sessions)])
    app.add_error_handler(Exception, show_problem)
    app.add_error_handler(falcon.HTTPError, show_problem)
    app.add_static_route("/console/static", Path(__file__).parent / "static")

    add, library = Add(services), LibraryPage(services)
    app.add_route("/console", Entrance())
    app.add_route("/console/", Now(services))
    app.add_route("/console/login", Login(sessions, Attempts(services.redis)))
    app.add_route("/console/logout", Logout(sessions))
    app.add_route("/console/session", SessionCheck())
    app.add_route("/console/add", add)
    app.add_route("/console/preview", add, suffix="preview")
    app.add_route("/console/preload", add, suffix="preload")
    app.add_route("/console/batch", BatchPage(services))
    app.add_route("/console/lists", Lists(services))
    app.add_route("/console/library", library)
    app.add_route("/console/heading", library, suffix="heading")
    app.add_route("/console/song", Song(services))
    app.add_route("/console/remove", Remove(services))
    app.add_route("/console/file", FilePage(services))
    app.add_route("/console/play", Play(services))
    app.add_route("/console/history", history := HistoryPage(services))
    app.add_route("/console/history.csv", history, suffix="csv")
    return app


def _require_own_password(password: SecretStr, media_token: SecretStr) -> None:
    """Every guest's browser knows the media token, and lets.dj knows both."""
    tokens = [media_token]
    with suppress(SettingsError):  # A machine that only serves media has no sync token.
        tokens.append(load(LetsDjSettings).sync_token)
    if password in tokens:
        raise SettingsError("ROADIE_CONSOLE_PASSWORD is wrong: it must differ from the media token and the sync token")
    if not password.get_secret_value().strip():
        raise SettingsError("ROADIE_CONSOLE_PASSWORD is wrong: it is only spaces")
