"""The kinds of value that a setting can hold, and what makes one valid."""

import ipaddress
import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr
from pydantic_settings import NoDecode


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _web_address(value: str) -> str:
    url = urlsplit(value)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or " " in value:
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
    url = urlsplit(value)
    if url.scheme not in ("redis", "rediss", "unix") or url.port == 0:
        raise ValueError("must start with redis://, rediss:// or unix://")
    return value


def _command_line(value: str) -> str:
    shlex.split(value)
    return value


def _ids(value: object) -> object:
    if not isinstance(value, str):
        return value
    words = value.strip("[]").replace(",", " ").replace(";", " ").split()
    if not all(word.isdecimal() and int(word) for word in words):
        raise ValueError("must be ids with commas between them, such as 12, 34 (in /t/wishes/12/5, the id is 12)")
    return frozenset(map(int, words))


Ids = Annotated[frozenset[int], NoDecode, BeforeValidator(_ids)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
PublicAddress = Annotated[WebAddress, AfterValidator(_public_address)]
RedisAddress = Annotated[str, AfterValidator(_redis_address)]
CommandLine = Annotated[str, AfterValidator(_command_line)]
Bind = Annotated[str, AfterValidator(_host_and_port)]
Token = Annotated[SecretStr, AfterValidator(_token)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def split_bind(bind: str) -> tuple[str, int]:
    host, _, port = bind.rpartition(":")
    return host.strip("[]"), int(port)
