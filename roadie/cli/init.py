"""`roadie init`: the settings file and the library."""

import os
import secrets
import sys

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
_CREATED_NOTE = "# roadie init created a library in {}"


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
        os.environ["ROADIE_BASE_URL"] = load(AnnouncementSettings).base_url

        _create_library(storage)
        _save({name: os.environ[name] for name in (*_QUESTIONS, *defaults) if name not in saved}, storage)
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
    if _was_created(storage) and not storage.marker.exists():
        # A new library here would hide a missing mount, and take the next songs with it.
        raise SettingsError(
            f"the library in ROADIE_DATA_DIR ({storage.root}) is gone. Mount it; "
            f"or, to start an empty one, delete the line about it from {ENV_FILE}"
        )
    try:
        storage.create()
    except OSError as error:
        raise SettingsError(f"ROADIE_DATA_DIR is wrong: can't create {storage.root} ({error.strerror})") from None


def _was_created(storage: Storage) -> bool:
    return ENV_FILE.exists() and _CREATED_NOTE.format(storage.root) in ENV_FILE.read_text("utf-8-sig").splitlines()


def _save(new: dict[str, str], storage: Storage) -> None:
    try:
        ENV_FILE.touch(0o600)
        ENV_FILE.chmod(0o600)
        for name, value in new.items():
            set_key(ENV_FILE, name, value, quote_mode="auto", follow_symlinks=True)
        if not _was_created(storage):
            with ENV_FILE.open("a", encoding="utf-8") as file:
                file.write(f"\n{_CREATED_NOTE.format(storage.root)}\n")
    except OSError as error:
        raise SettingsError(f"{ENV_FILE.absolute()} can't be written: {error.strerror}") from None
