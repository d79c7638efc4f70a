"""The console's routes."""

from contextlib import suppress
from pathlib import Path

import falcon
from falcon import Response
from pydantic import SecretStr

from mediaserver.console.access.sessions import Attempts, Sessions
from mediaserver.console.access.visit import Guard, Visit
from mediaserver.console.views import add, library, login, now, pages, preloads, song
from roadie.services import Services
from roadie.settings.groups import LetsDjSettings, SettingsError, load


def create_console(services: Services, password: SecretStr, media_token: SecretStr) -> falcon.App[Visit, Response]:
    _require_own_password(password, media_token)
    sessions = Sessions(services.redis, password.get_secret_value())
    app = falcon.App(request_type=Visit, middleware=[Guard(sessions)])
    app.add_error_handler(Exception, pages.show_problem)
    app.add_error_handler(falcon.HTTPError, pages.show_problem)
    app.add_static_route("/console/static", Path(__file__).parent / "static")

    signing_in, adding = login.Login(sessions, Attempts(services.redis)), add.Add(services)
    lists, songs, history = preloads.Lists(services), library.LibraryPage(services), now.HistoryPage(services)
    app.add_route("/console", signing_in, suffix="entrance")
    app.add_route("/console/", now.Now(services))
    app.add_route("/console/login", signing_in)
    app.add_route("/console/logout", signing_in, suffix="logout")
    app.add_route("/console/session", signing_in, suffix="session")
    app.add_route("/console/add", adding)
    app.add_route("/console/preview", adding, suffix="preview")
    app.add_route("/console/preload", adding, suffix="preload")
    app.add_route("/console/batch", lists)
    app.add_route("/console/lists", lists, suffix="all")
    app.add_route("/console/library", songs)
    app.add_route("/console/heading", songs, suffix="heading")
    app.add_route("/console/songbook", songs, suffix="songbook")
    app.add_route("/console/folder", songs, suffix="folder")
    app.add_route("/console/scan", songs, suffix="scan")
    app.add_route("/console/turn", songs, suffix="turn")
    app.add_route("/console/play", songs, suffix="play")
    app.add_route("/console/song", song.Song(services))
    app.add_route("/console/remove", song.Remove(services))
    app.add_route("/console/file", library.FilePage(services))
    app.add_route("/console/history", history)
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
