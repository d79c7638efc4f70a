"""`roadie init`: the settings file and the library."""

import os
import secrets
import sys

import typer

from roadie.base import logs
from roadie.host.role import running_as
from roadie.library.storage import Storage
from roadie.settings import env_file, last_folder
from roadie.settings.env_file import ENV_FILE
from roadie.settings.groups import AnnouncementSettings, LetsDjSettings, SettingsError, StorageSettings, load

_CREATED_NOTE = "roadie init created a library in {}"


def init() -> None:
    """Write the settings to .env, and create the library. If you run it again, it keeps what is there."""
    with running_as("init"):
        lines = env_file.read()
        given, saved = env_file.given(lines), {name for name, line in lines.items() if line.value}
        defaults = {"ROADIE_MEDIA_TOKEN": secrets.token_urlsafe(24), "ROADIE_DATA_DIR": "roadie-data"}
        for name, default in defaults.items():
            os.environ[name] = given.get(name, default)
        answers = _ask(given)
        token, public = load(LetsDjSettings).sync_token, load(AnnouncementSettings)
        storage = Storage(load(StorageSettings))
        values = {
            "ROADIE_SYNC_TOKEN": token.get_secret_value(),
            "ROADIE_BASE_URL": public.base_url,
            "ROADIE_TUNNEL": public.tunnel,
            "ROADIE_MEDIA_TOKEN": public.media_token.get_secret_value(),
            "ROADIE_DATA_DIR": str(storage.root),
        }

        _create_library(storage)
        new = {name: value for name, value in values.items() if value and name not in saved}
        env_file.save(new | answers, _CREATED_NOTE.format(storage.root))
        try:
            last_folder.remember()
        except (OSError, ValueError):
            typer.echo("ROADIE_STATE_DIR can't be written, so commands will work only in this folder.", err=True)
        typer.echo(f"Settings: {ENV_FILE.absolute()}\nLibrary:  {storage.root}\nNext: `roadie up`.")


def _ask(given: dict[str, str]) -> dict[str, str]:
    if sys.stdin.isatty():
        # Only here, so that other commands start quickly.
        from roadie.cli.init_questions import ask

        # The questions say whatever the client of lets.dj would log.
        logs.configure("init", as_json=False, level="critical")
        return ask(given)
    for names in (["ROADIE_SYNC_TOKEN"], ["ROADIE_BASE_URL", "ROADIE_TUNNEL"]):
        if given.keys().isdisjoint(names):
            raise SettingsError(f"{names[0]} is not set, and there is no terminal to ask on")
    return {}


def _create_library(storage: Storage) -> None:
    if env_file.has_comment(_CREATED_NOTE.format(storage.root)) and not storage.marker.exists():
        # A new library here would hide a missing mount, and take the next songs with it.
        raise SettingsError(
            f"the library in ROADIE_DATA_DIR ({storage.root}) is gone. Mount it; "
            f"or, to start an empty one, delete the line about it from {ENV_FILE}"
        )
    try:
        storage.create()
    except OSError as error:
        raise SettingsError(f"ROADIE_DATA_DIR is wrong: can't create {storage.root} ({error.strerror})") from None
