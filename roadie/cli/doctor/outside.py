"""Checks of what lies outside: lets.dj, the public address, notifications and the forum."""

import socket
import subprocess
from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from roadie.host.guest import CLOUDFLARE_NAMES, TAILSCALE_NAMES
from roadie.host.processes import command
from roadie.letsdj.announcement import Announcement, addition, address_and_token
from roadie.letsdj.client import LetsDj, Refused, Unavailable
from roadie.monitoring.playback import PROBE_ID, try_playback
from roadie.monitoring.troubles import Finding
from roadie.monitoring.workers import TEST_CLIP_ID
from roadie.notifications import load_recipients

_ASKED = (
    "Chrome 142 and later ask whether lets.dj may connect to devices on the local network, "
    "and play nothing unless that is allowed. The QR code passes without asking."
)

_FORUM_SECONDS = 90


def check_sync(letsdj: LetsDj, announced: Announcement | None) -> Finding:
    """Only the poller's own announcement is sent: one made from this machine's settings could differ."""
    if announced is None:
        return Finding("skip", "Sending songs to lets.dj was not tested, because the poller has no address for it yet.")
    try:
        letsdj.sync(addition(announced, []))
    except Refused as refusal:
        fix = "" if refusal.is_about_token else "Check ROADIE_SYNC_PATH, and the setting that the answer names, if any."
        return Finding("fail", f"The sync was refused. {refusal}", fix)
    except Unavailable as error:
        return Finding("fail", str(error), "Check this machine's internet connection, and ROADIE_API_URL.")
    return Finding("ok", "lets.dj accepts our sync.")


def clip_url(announced: Announcement) -> str:
    return f"{announced['baseUrl']}/media/{TEST_CLIP_ID}?{urlencode({'t': announced['mediaToken'], 'preview': 1})}"


def check_address(announced: Announcement, *, has_clip: bool) -> Finding:
    """The test clip also shows that the media server sees the workers' storage."""
    return try_playback(*address_and_token(announced), TEST_CLIP_ID if has_clip else PROBE_ID).finding


def check_private_address(base_url: str) -> Iterator[Finding]:
    url = urlsplit(base_url)
    if url.scheme != "https" or (name := str(url.hostname)).endswith(CLOUDFLARE_NAMES):
        return  # No guest can use plain HTTP at all, which the check of the address says.
    if name.endswith(TAILSCALE_NAMES):
        text = f"On devices in your tailnet, {name} is a private address. There, {_ASKED}"
        yield Finding("warn", text, "Choose Allow on those. Guests who come through Funnel are not asked.")
        return
    try:
        found = [str(entry[4][0]) for entry in socket.getaddrinfo(name, None)]
    except (OSError, UnicodeError):
        return  # The check of the address says so.
    if private := next((it for it in found if not ip_address(it).is_global), None):
        text = f"{name} resolves to the private {private}. On each guest's device, {_ASKED}"
        fix = "Tell guests to choose Allow; or avoid the question with ROADIE_TUNNEL or a public address."
        yield Finding("warn", text, fix)


def check_notifications(*, send: bool) -> Iterator[Finding]:
    recipients = load_recipients()
    if send and not recipients:
        yield Finding("fail", "No test was sent, because ROADIE_NOTIFY_URLS is not set.", "Set it for the poller.")
    for recipient in recipients:
        if not send:
            yield Finding("ok", f"Notifications go to {recipient.name}. `roadie doctor --notify` sends a test.")
        elif recipient.send("This is a test from `roadie doctor`."):
            yield Finding("ok", f"A test was sent to {recipient.name}.")
        else:
            fix = "Check it in ROADIE_NOTIFY_URLS. `apprise -vv -b test ADDRESS` shows the service's answer."
            yield Finding("fail", f"A test could not be sent to {recipient.name}.", fix)


def check_forum_access() -> Finding:
    """The forum's client belongs to the poller's package, so it is asked as a process."""
    try:
        result = subprocess.run(
            command("poller.forum", "--check"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_FORUM_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Finding("fail", "The forum didn't answer in time.", "Check ROADIE_FORUM_URL, and the connection.")
    line = (result.stdout.strip() or result.stderr.strip()).rpartition("\n")[2].removeprefix("roadie: ")
    return Finding("fail" if result.returncode else "ok", line)
