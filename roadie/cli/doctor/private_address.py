"""Checks whether Chrome will ask guests' permission, as it does before a public page loads from a private address."""

import socket
from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from roadie.monitoring.troubles import Finding

_ASKED = (
    "Chrome 142 and later ask whether lets.dj may connect to devices on the local network, "
    "and play nothing unless that is allowed. The QR code passes without asking."
)


def check_private_address(base_url: str) -> Iterator[Finding]:
    url = urlsplit(base_url)
    if url.scheme != "https":
        return  # No guest can use it at all, which the check of the address says.
    try:
        found = [str(entry[4][0]) for entry in socket.getaddrinfo(url.hostname, None)]
    except (OSError, UnicodeError):
        return  # Likewise.
    if not (private := next((it for it in found if not ip_address(it).is_global), None)):
        return
    if str(url.hostname).endswith(".ts.net"):
        text = f"On devices in your tailnet, such as this one, {url.hostname} is a private address. There, {_ASKED}"
        yield Finding("warn", text, "Choose Allow on those. Guests who come through Funnel are not asked.")
    else:
        fix = "Tell guests to choose Allow; or avoid the question with ROADIE_TUNNEL or a public address."
        yield Finding(
            "warn", f"{url.hostname} resolves to the private {private}. On each guest's device, {_ASKED}", fix
        )
