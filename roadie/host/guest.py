"""Connects to the public address as a guest's phone would.

A tunnel's name is looked up in public DNS. This machine's own resolver would lead around Tailscale's Funnel, and
would remember a quick tunnel's name as missing. Any other name may rest on a local DNS entry, so it is left to that.
"""

import os
import socket
import ssl
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

import certifi
import requests

from roadie.base import Trouble
from roadie.settings.groups import TunnelSwitch, load

TAILSCALE_NAMES, CLOUDFLARE_NAMES = ".ts.net", ".trycloudflare.com"

_STEP_SECONDS = 4
_A_RECORD = 1
_NO_ERROR, _NO_SUCH_NAME = 0, 3


class NotInDns(Trouble):
    remedy = "A new name can take ten minutes. After that, check that the tunnel is public: see docs/https.md."


class CantAsk(Trouble):
    """This says nothing of whether guests can."""

    remedy = "Scan the code from `roadie doctor` with a phone. This network may block ROADIE_PUBLIC_DNS_URL."


def connect_as_guest(base_url: str, seconds: float) -> HTTPConnection:
    """Not with requests, which drops the certificate, and would go through this machine's proxy."""
    url = urlsplit(base_url)
    if url.scheme == "http":
        return HTTPConnection(url.netloc, timeout=seconds)
    context = ssl.create_default_context(cafile=os.environ.get("REQUESTS_CA_BUNDLE") or certifi.where())
    connection = HTTPSConnection(url.netloc, timeout=seconds, context=context)
    if (name := str(url.hostname)).endswith((TAILSCALE_NAMES, CLOUDFLARE_NAMES)):
        with _reach_relay(base_url, name, connection.port) as relay:
            relay.settimeout(seconds)
            connection.sock = context.wrap_socket(relay, server_hostname=name)
    else:
        connection.connect()
    return connection


def _reach_relay(base_url: str, name: str, port: int) -> socket.socket:
    """A relay accepts the connection even for a tunnel that is down, so failing here is this machine's trouble."""
    cant = f"Roadie can't try {base_url} as a guest would, because this machine can't reach"
    try:
        addresses = _public_addresses(name)
    except (requests.RequestException, LookupError, TypeError):
        raise CantAsk(f"{cant} public DNS.") from None
    if not addresses:
        raise NotInDns(f"{name} is not in public DNS, so guests can't find it.")
    for address in addresses[:2]:
        with suppress(OSError):
            return socket.create_connection((address, port), _STEP_SECONDS)
    raise CantAsk(f"{cant} the tunnel's relays.")


def _public_addresses(name: str) -> list[str]:
    """Over HTTPS, since a venue may block plain DNS, or answer it itself."""
    question, as_json = {"name": name, "type": "A"}, {"Accept": "application/dns-json"}
    answer = requests.get(load(TunnelSwitch).public_dns_url, question, headers=as_json, timeout=_STEP_SECONDS).json()
    if answer["Status"] not in (_NO_ERROR, _NO_SUCH_NAME):
        raise LookupError(answer["Status"])
    return [record["data"] for record in answer.get("Answer", []) if record["type"] == _A_RECORD]
