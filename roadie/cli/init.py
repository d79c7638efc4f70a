"""`roadie init`: the settings file and the library."""

import os
import secrets
import sys

import typer

from roadie.host.role import running_as
from roadie.library.storage import Storage
from roadie.settings import env_file
from roadie.settings.env_file import ENV_FILE
from roadie.settings.groups import AnnouncementSettings, Group, LetsDjSettings, SettingsError, StorageSettings, load

_QUESTIONS: dict[str, tuple[str, type[Group]]] = {
    "ROADIE_SYNC_TOKEN": ("Sync token from lets.dj (one that no other provider uses)", LetsDjSettings),
    "ROADIE_BASE_URL": ("Public HTTPS address of this machine", AnnouncementSettings),
}
_CREATED_NOTE = "roadie init created a library in {}"


def init() -> None:
    """Write a private .env and create the library. Running it again keeps what is there."""
    with running_as("init"):
        lines = env_file.read()
        given, saved = env_file.given(lines), {name for name, line in lines.items() if line.value}
        defaults = {"ROADIE_MEDIA_TOKEN": secrets.token_urlsafe(24), "ROADIE_DATA_DIR": "roadie-data"}
        for name, default in defaults.items():
            os.environ[name] = given.get(name, default)
        for name, (question, group) in _QUESTIONS.items():
            if name in given:
                os.environ[name] = given[name]
            else:
                _ask(name, question, group)
            load(group)
        storage = Storage(load(StorageSettings))
        os.environ["ROADIE_DATA_DIR"] = str(storage.root)
        os.environ["ROADIE_BASE_URL"] = load(AnnouncementSettings).base_url

        _create_library(storage)
        new = {name: os.environ[name] for name in (*_QUESTIONS, *defaults) if name not in saved}
        env_file.save(new, _CREATED_NOTE.format(storage.root))
        typer.echo(f"Settings: {ENV_FILE.absolute()}\nLibrary:  {storage.root}")
        typer.echo("Next: `roadie up`, then `roadie doctor` in another terminal.")


def _ask(name: str, question: str, group: type[Group]) -> None:
    if not sys.stdin.isatty():
        raise SettingsError(f"{name} is not set, and there is no terminal to ask on")
    while True:
        os.environ[name] = typer.prompt(question, hide_input=name.endswith("TOKEN")).strip()
        try:
            load(group)
        except SettingsError as error:
            if name not in str(error):
                raise
            typer.echo(error, err=True)
        else:
            return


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
