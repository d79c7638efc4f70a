"""`roadie init`: the settings file and the library. Answers go into the environment, to be read as any setting is."""

import os
import re
import secrets
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import typer
from pydantic import TypeAdapter

from roadie.base import logs
from roadie.cli import voice
from roadie.cli.terminal import say, warn
from roadie.host.role import running_as
from roadie.library.storage import Storage
from roadie.settings import env_file, last_folder
from roadie.settings.env_file import ENV_FILE
from roadie.settings.groups import AnnouncementSettings, LetsDjSettings, SettingsError, StorageSettings, Timings, load
from roadie.settings.types import SHORTEST_PASSWORD, Folders, is_loopback

_LIBRARY = "roadie-data"
_CREATED_NOTE = "roadie init created a library in {}"

_ABOUT_TOKEN = """\
The sync token is the secret that lets.dj gives you for a provider. With it, Roadie collects your parties'
requests and lists its songs. No other provider may use the same one."""

_ABOUT_ADDRESS = """
Guests' browsers need an HTTPS address for this machine:
  tailscale   Recommended. The address lasts, and the relays can't read the traffic. Needs a Tailscale account.
  cloudflare  Needs no account, but is meant for trying things out. The address changes at each start,
              and Cloudflare sees the traffic.
  https://…   Your own address, with a proxy that you run."""

_ABOUT_PASSWORD = f"""
A password turns on the web console, which anyone who knows the address can reach.
Type "generate" to have one made for you, or choose your own of {SHORTEST_PASSWORD} characters or more."""

_LOCAL_ENDINGS = ("local", "localhost", "localdomain", "lan", "home", "internal", "arpa")

_SYSTEMD_FOLDER, _SYSTEMD_UNIT = Path("/etc/roadie"), Path("/etc/systemd/system/roadie-poller.service")
_IMAGES_STATE, _CONTAINER_MARKS = "/state", (Path("/.dockerenv"), Path("/run/.containerenv"))

Answers = dict[str, str]


def init() -> None:
    """Write the settings to .env, and create the library. If you run it again, it keeps what is there."""
    with running_as("init"):
        lines = env_file.read()
        given, saved = env_file.given(lines), {name for name, line in lines.items() if line.value}
        defaults = {"ROADIE_MEDIA_TOKEN": secrets.token_urlsafe(24), "ROADIE_DATA_DIR": _LIBRARY}
        for name, default in defaults.items():
            os.environ[name] = given.get(name, default)
        answers = _ask(given) if sys.stdin.isatty() and not _is_under_compose() else _do_without_asking(given)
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
        if "ROADIE_SYNC_TOKEN" in answers.keys() - given.keys():
            voice.offer()
        typer.echo(_closing_words(storage))


def _is_under_compose() -> bool:
    return os.environ.get("ROADIE_STATE_DIR") == _IMAGES_STATE and any(map(Path.exists, _CONTAINER_MARKS))


def _closing_words(storage: Storage) -> str:
    if _is_under_compose():  # A container's paths mean nothing to the owner.
        return "The library is ready.\nNext: `docker compose up -d`."
    step = "`roadie up`"
    if Path.cwd() == _SYSTEMD_FOLDER and _SYSTEMD_UNIT.exists():
        step = "enable the services with `sudo systemctl enable --now`, as docs/one-machine.md shows"
    return f"Settings: {ENV_FILE.absolute()}\nLibrary:  {storage.root}\nNext: {step}."


def _do_without_asking(given: Mapping[str, str]) -> Answers:
    """A container would keep no answers."""
    remedy = ". Fill it in, in deploy/.env" if _is_under_compose() else ", and there is no terminal to ask on"
    for names in (["ROADIE_SYNC_TOKEN"], ["ROADIE_BASE_URL", "ROADIE_TUNNEL"]):
        if given.keys().isdisjoint(names):
            raise SettingsError(f"{names[0]} is not set{remedy}")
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


def _ask(given: Mapping[str, str]) -> Answers:
    """Asks for what is missing or can't work. Only a first set-up is offered the extras."""
    # The questions say whatever the client of lets.dj would log.
    logs.configure("init", as_json=False, level="critical")
    answers: Answers = {}
    if not _holds(given.get("ROADIE_SYNC_TOKEN"), _token):
        typer.echo(_ABOUT_TOKEN)
        answers |= _until_right("Sync token", _token, hidden=True)
    if "ROADIE_TUNNEL" not in given and not _holds(given.get("ROADIE_BASE_URL"), _address):
        typer.echo(_ABOUT_ADDRESS)
        answers |= _until_right("tailscale, cloudflare or your address", _address)
    if answers.keys() - given.keys():
        if "ROADIE_CONSOLE_PASSWORD" not in given:
            typer.echo(_ABOUT_PASSWORD)
            answers |= _until_right("Console password", _password, hidden=True, optional=True)
        if "ROADIE_COLLECTION" not in given:
            answers |= _until_right(
                "Folders of your own karaoke files, with : between them", _collection, optional=True
            )
    if "ROADIE_DATA_DIR" not in given:
        answers |= _until_right("A folder for the library, with room for many songs", _library, default=_LIBRARY)
    return answers


def _holds(typed: str | None, read: Callable[[str], Answers]) -> bool:
    try:
        return bool(typed and read(typed))
    except ValueError as error:
        warn(str(error))
        return False


def _until_right(
    question: str, read: Callable[[str], Answers], *, hidden: bool = False, optional: bool = False, default: str = ""
) -> Answers:
    while True:
        asked = question + " (Enter skips)" * optional
        typed = typer.prompt(asked, default, hide_input=hidden, show_default=bool(default)).strip()
        try:
            if typed or optional:
                return read(typed) if typed else {}
        except ValueError as error:
            warn(str(error))


def _set(name: str, value: str, check: Callable[[], object]) -> Answers:
    os.environ[name] = value
    try:
        check()
    except SettingsError as error:
        # Asking again can't mend another setting, or a line of the file.
        if not str(error).startswith(name) or " is wrong: line " in str(error):
            raise
        del os.environ[name]  # The next answer may be for another setting.
        raise ValueError(str(error)) from None
    return {name: value}


def _token(typed: str) -> Answers:
    # Only here, so that other commands start quickly.
    from roadie.letsdj.client import LetsDj, LetsDjError

    answers = _set("ROADIE_SYNC_TOKEN", typed, lambda: load(LetsDjSettings))
    try:
        if not LetsDj(load(LetsDjSettings), load(Timings)).accepts_token():
            raise ValueError("lets.dj refuses this token. Copy it again, whole.")
        say("lets.dj accepts the token.")
    except LetsDjError:
        warn("The token is kept unchecked, as lets.dj gave no proper answer. `roadie doctor` will check it.")
    return answers


def _address(typed: str) -> Answers:
    if typed.lower() in ("tailscale", "cloudflare"):
        return _set("ROADIE_TUNNEL", typed.lower(), lambda: None)
    _set("ROADIE_BASE_URL", typed, lambda: load(AnnouncementSettings))
    address = str(load(AnnouncementSettings).base_url)
    url = urlsplit(address)
    host = str(url.hostname).rstrip(".")
    if url.scheme == "https" and not _may_have_certificate(host):
        raise ValueError(f"{host} can't have a certificate that guests' browsers trust. Use a public name or a tunnel.")
    if is_loopback(host):
        warn("Only browsers on this machine can play from that address.")
    return {"ROADIE_BASE_URL": address}


def _may_have_certificate(host: str) -> bool:
    try:
        return ip_address(host).is_global
    except ValueError:
        return "." in host and host.rpartition(".")[2] not in _LOCAL_ENDINGS


def _password(typed: str) -> Answers:
    if typed.strip('"').lower() == "generate":
        typed = secrets.token_urlsafe(15)
        say(f"Your console password is {typed} (it is also saved in .env).")
    if len(typed) < SHORTEST_PASSWORD:
        raise ValueError(f"That is too easy to guess. Use at least {SHORTEST_PASSWORD} characters.")
    if typed in (os.environ["ROADIE_SYNC_TOKEN"], os.environ["ROADIE_MEDIA_TOKEN"]):
        raise ValueError("It must differ from the tokens, which lets.dj knows.")
    return {"ROADIE_CONSOLE_PASSWORD": typed}


def _library(typed: str) -> Answers:
    _set("ROADIE_DATA_DIR", _unquoted(typed), lambda: load(StorageSettings))
    storage = Storage(load(StorageSettings))
    folder = storage.root
    # Among the owner's files it gets a folder of its own, as they may one day delete it whole.
    with suppress(OSError):
        if not storage.marker.exists() and any(it.name != "lost+found" for it in folder.glob("[!.]*")):
            folder /= _LIBRARY
    return _set("ROADIE_DATA_DIR", str(folder), lambda: _create_library(Storage(load(StorageSettings))))


def _collection(typed: str) -> Answers:
    for spelling in (typed, _unquoted(typed)):
        with suppress(ValueError, OSError):
            folders = TypeAdapter[tuple[Path, ...]](Folders).validate_python(spelling)
            if folders and all(folder.is_dir() and ":" not in str(folder) for folder in folders):
                return {"ROADIE_COLLECTION": ":".join(map(str, folders))}
    raise ValueError(f"There is no folder {typed}. If you name several, each must be there, and have no : in its path.")


def _unquoted(typed: str) -> str:
    """A folder dragged into a terminal comes quoted or escaped."""
    with suppress(ValueError):
        return " ".join(shlex.split(typed)) if re.search(r"""^['"]|\\""", typed) else typed
    return typed
