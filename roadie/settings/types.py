"""The kinds of value that a setting can hold, and what makes one valid."""

import ipaddress
import os
import re
import shlex
import unicodedata
from contextlib import suppress
from pathlib import Path
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr

from roadie.base import logs

SHORTEST_PASSWORD = 12
"""For the console, which anyone on the internet can reach."""

HAS_SPACES = "has spaces"
"""Marks text in which a space and a # may belong to the value."""
HOLDS_SECRET = "holds a secret"
"""Marks text that, like a `SecretStr`, must be taken letter for letter."""

_THOUSANDS_OR_FRACTION = re.compile(r"([+-]?0*[1-9][\d_]*)[.,](\d{3})")
# Only a whole name between slashes, so that Ke$ha and c$ stay as they are.
_VARIABLE_IN_PATH = re.compile(r"(?<![^/])\$(?:([A-Za-z_]\w*)|\{(\w+)\})(?![^/])")
_OPTION = re.compile(r"^-[\w-]+(?:=|$)", re.MULTILINE)
_PROXY_WITHOUT_SCHEME = re.compile(r"-proxy[\n=](?!\w+://|-)")


def traits(annotation: object) -> list[object]:
    """The types and marks in a setting's annotation."""
    origin = get_origin(annotation)
    if origin in (Annotated, Union, UnionType):
        return [trait for part in get_args(annotation) for trait in traits(part)]
    return [origin or annotation]


def as_meant(text: str, annotation: object) -> str:
    """The rules for every number and every choice, so that no setting can forget them."""
    kinds = traits(annotation)
    if (int in kinds or float in kinds) and (match := _THOUSANDS_OR_FRACTION.fullmatch(text.strip())):
        whole, rest = match.groups()
        fraction = f"{whole}.{rest}0" if rest[-1] != "0" else f"{whole}.{rest}".rstrip("0").rstrip(".")
        raise ValueError(f"{match[0]} could mean two things: write {whole}{rest} or {fraction}")
    return text.strip().lower() if Literal in kinds or bool in kinds else text


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _guard_password(address: str) -> None:
    """A library would cut the address at such a character, and then quote or look up a piece of the password."""
    scheme, _, rest = address.partition("://")
    login = unicodedata.normalize("NFKC", rest.rpartition("@")[0])
    if ":" in login and (re.search(r"[/?#\[\]\n]", login) or ("\\" in login and scheme.endswith(("http", "https")))):
        raise ValueError(
            "a password in an address needs its punctuation percent-encoded: "
            "write / as %2F, ? as %3F, # as %23, @ as %40, \\ as %5C, [ as %5B, ] as %5D and a space as %20"
        )
    logs.hide_password(rest)


def _split(address: str) -> SplitResult:
    _guard_password(address)
    with suppress(ValueError):  # Its message quotes the address.
        if (url := urlsplit(address)).port != 0:
            return url
    raise ValueError("its host or its port is not valid")


def _web_address(value: str) -> str:
    url = _split(value)
    if url.scheme not in ("http", "https") or not url.hostname or " " in value:
        raise ValueError("must be an address such as https://karaoke.example.com")
    if url.query or url.fragment or url.username:
        raise ValueError("must have no query, fragment or user name")
    return value.rstrip("/")


def _public_address(value: str) -> str:
    url = urlsplit(value)
    if url.scheme != "https" and not is_loopback(url.hostname or ""):
        raise ValueError("must start with https:// (lets.dj allows http only for this machine's loopback)")
    return value


def _host_and_port(value: str) -> str:
    host, _, port = value.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("must be host:port, such as 127.0.0.1:8700")
    return value


def _token(value: SecretStr) -> SecretStr:
    text = value.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()) or " " in text or not text:
        raise ValueError("must be one word of ASCII characters")
    return SecretStr(text)


def _redis_address(value: str) -> str:
    if _split(value).scheme not in ("redis", "rediss", "unix"):
        raise ValueError("must start with redis://, rediss:// or unix://")
    return value


def _command_line(value: str) -> str:
    # With a word on each line, a space that cuts a password in two differs from one in quotes.
    words = _PROXY_WITHOUT_SCHEME.sub(r"\g<0>http://", "\n".join(shlex.split(value)))
    for option in _OPTION.split(words):
        _guard_password(option)
    return value


def _folder(path: Path) -> Path:
    """Not left to `.env`, as systemd and a Procfile's runner pass `$HOME` and `~` on as they are."""

    def value_of(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[1] or match[2])):
            raise ValueError(f"{match[0]} is not set in the environment: write the whole path")
        return value

    try:
        return Path(_VARIABLE_IN_PATH.sub(value_of, str(path).strip())).expanduser().absolute()
    except RuntimeError:
        raise ValueError("its ~ names no home folder: start it with ~/, or write the whole path") from None


def _ids(value: object) -> object:
    if not isinstance(value, str):
        return value
    words = value.strip("[]").replace(",", " ").replace(";", " ").split()
    if not all(word.isdecimal() and int(word) for word in words):
        raise ValueError("must be ids with commas between them, such as 12, 34 (in /t/wishes/12/5, the id is 12)")
    return frozenset(map(int, words))


def _names(value: object) -> object:
    return tuple(filter(None, map(str.strip, re.split("[,，]", value)))) if isinstance(value, str) else value


def _paths(value: object) -> object:
    return tuple(filter(None, map(str.strip, value.split(":")))) if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], HAS_SPACES, BeforeValidator(_names)]
Ids = Annotated[frozenset[int], BeforeValidator(_ids)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
WebAddressOrNone = Annotated[str, AfterValidator(lambda it: "" if it.casefold() == "none" else _web_address(it))]
PublicAddress = Annotated[WebAddress, AfterValidator(_public_address)]
RedisAddress = Annotated[str, HOLDS_SECRET, AfterValidator(_redis_address)]
CommandLine = Annotated[str, HAS_SPACES, AfterValidator(_command_line)]
Words = Annotated[str, HAS_SPACES]
Password = Annotated[SecretStr, HAS_SPACES]
Bind = Annotated[str, AfterValidator(_host_and_port)]
Token = Annotated[SecretStr, AfterValidator(_token)]
Folder = Annotated[Path, HAS_SPACES, AfterValidator(_folder)]
Folders = Annotated[tuple[Folder, ...], HAS_SPACES, BeforeValidator(_paths)]


def split_bind(bind: str) -> tuple[str, int]:
    host, _, port = bind.rpartition(":")
    return host.strip("[]"), int(port)


def local_url(bind: str) -> str:
    """Where this machine reaches a server of its own."""
    host, _, port = bind.rpartition(":")
    host = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]", "::": "[::1]"}.get(host, host)
    return f"http://{host}:{port}"
