"""`roadie init`: the settings file and the library."""

import os
import secrets
import sys
from pathlib import Path

import typer
from dotenv import dotenv_values, set_key

from roadie.role import running_as
from roadie.settings import (
    ENV_FILE,
    AnnouncementSettings,
    Group,
    LetsDjSettings,
    SettingsError,
    StorageSettings,
    load,
    reading_env_file,
)
from roadie.storage import Storage

_QUESTIONS: dict[str, tuple[str, type[Group]]] = {
    "ROADIE_SYNC_TOKEN": ("Sync token from lets.dj (one that no other provider uses)", LetsDjSettings),
    "ROADIE_BASE_URL": ("Public HTTPS address of this machine", AnnouncementSettings),
}


def init() -> None:
    """Write a private .env and create the library. Running it again keeps what is there."""
    with running_as("init"):
        with reading_env_file():
            saved = {name: value for name, value in dotenv_values(ENV_FILE, encoding="utf-8-sig").items() if value}
        defaults = {"ROADIE_MEDIA_TOKEN": secrets.token_urlsafe(24), "ROADIE_DATA_DIR": "roadie-data"}
        for name, default in defaults.items():
            os.environ[name] = os.environ.get(name) or saved.get(name, default)
        for name, (question, group) in _QUESTIONS.items():
            if not os.environ.get(name) and name not in saved:
                _ask(name, question, group)
            load(group)
        storage = Storage(load(StorageSettings))
        os.environ["ROADIE_DATA_DIR"] = str(storage.root)

        try:
            storage.create()
        except OSError as error:
            raise SettingsError(f"ROADIE_DATA_DIR is wrong: can't create {storage.root} ({error.strerror})") from None
        _save({name: os.environ[name] for name in (*_QUESTIONS, *defaults) if name not in saved})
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


def _save(new: dict[str, str], path: Path = ENV_FILE) -> None:
    try:
        path.touch(0o600)
        path.chmod(0o600)
        for name, value in new.items():
            set_key(path, name, value, quote_mode="auto", follow_symlinks=True)
    except OSError as error:
        raise SettingsError(f"{path.absolute()} can't be written: {error.strerror}") from None
