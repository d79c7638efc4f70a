"""How each tunnel's program is started, and how it tells its address and its troubles.

A method raises Down if the tunnel can't work. `output` is the end of what the program has printed, and `address`
gives None unless it is connected.
"""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import requests

from roadie.base import Trouble
from roadie.host.processes import tethered

MACOS_APP = Path("/Applications/Tailscale.app/Contents/MacOS/Tailscale")
_ANSWER_SECONDS = 5
CHECK_CONNECTION = "Check this machine's internet connection. Roadie keeps trying."


class Down(Trouble):
    def __init__(self, text: str, remedy: str, detail: str = "") -> None:
        super().__init__(text)
        self.remedy, self.detail = remedy, detail


class Cloudflare:
    seconds_until_in_dns = 30  # It takes up to 25, and a resolver that is asked sooner says no for half an hour.
    _metrics = ""

    def command(self, origin: str) -> list[str]:
        program = _find("cloudflared", "https://github.com/cloudflare/cloudflared/releases")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._metrics = f"127.0.0.1:{free.getsockname()[1]}"
        # The rules in an owner's own config.yml would win over --url, and could publish something else.
        options = ["--config", os.devnull, "--no-autoupdate", "--metrics", self._metrics, "--url", origin]
        # The default needs UDP, which venues often block, and a quick tunnel never falls back from it.
        return [program, "tunnel", "--protocol", "http2", *options]

    def address(self, output: str) -> str | None:
        with requests.Session() as session:
            session.trust_env = False  # No proxy leads to this machine's loopback.
            try:
                if not session.get(f"http://{self._metrics}/ready", timeout=_ANSWER_SECONDS).ok:
                    return None
                name = session.get(f"http://{self._metrics}/quicktunnel", timeout=_ANSWER_SECONDS).json()["hostname"]
            except requests.RequestException:
                return None  # The port opens only once Cloudflare has given a name.
        return f"https://{name.removeprefix('https://')}" if name else None

    def why_it_ended(self, output: str) -> Down:
        if "429 Too Many Requests" in output:
            return Down("Cloudflare refuses more quick tunnels for now.", "Wait, or set ROADIE_TUNNEL=tailscale.")
        return Down("cloudflared has stopped.", CHECK_CONNECTION, _last_line(output))


class Tailscale:
    seconds_until_in_dns = 4

    def command(self, origin: str) -> list[str]:
        self._require_running()
        # Without --bg, the Funnel closes when the program ends.
        return [*self._program(), "funnel", origin]

    def address(self, output: str) -> str | None:
        is_online = self._require_running()
        if shared := re.search(r"Available on the internet:\s+(https://[^/\s]+)/", output):
            return shared[1] if is_online else None
        if refusal := self._not_enabled(output):
            raise refusal
        return None

    def why_it_ended(self, output: str) -> Down:
        if "Access denied" in output:
            return Down("Tailscale doesn't let this user open a Funnel.", "Run `sudo tailscale set --operator=$USER`.")
        if "already exists" in output:
            fix = "Stop that `tailscale serve` or `funnel`, or run `tailscale funnel --https=443 off`."
            return Down("Tailscale already serves something on port 443.", fix)
        fix = "If it goes on stopping, update Tailscale. Roadie keeps trying."
        return self._not_enabled(output) or Down("`tailscale funnel` has stopped.", fix, _last_line(output))

    def _not_enabled(self, output: str) -> Down | None:
        """The wording comes from Tailscale's servers, but a link either stands alone or follows a fixed phrase."""
        link = re.search(r"(?:^ +|Funnel not available.*)(https://\S*\w)", output, re.MULTILINE)
        if link is None or "Available on the internet" in output:
            return None
        return Down("Funnel is not enabled for this machine.", f"Allow it at {link[1]}")

    def _require_running(self) -> bool:
        """Whether it is online, too."""
        command = [*self._program(), "status", "--json", "--peers=false"]
        try:
            with tethered(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                status = json.loads(process.communicate(timeout=_ANSWER_SECONDS)[0])
        except (subprocess.SubprocessError, ValueError):
            fix = "Open the Tailscale app, or run `sudo systemctl start tailscaled`."
            raise Down("Tailscale's service is not running.", fix) from None
        match status["BackendState"]:
            case "Running":
                return bool(status["Self"]["Online"])
            case "NeedsLogin":
                raise Down("Tailscale is signed out.", "Sign in with `sudo tailscale up`, or in its app.")
            case "NeedsMachineAuth":
                fix = "Approve it in Tailscale's admin console."
                raise Down("This machine is not yet approved in your tailnet.", fix)
            case "Stopped":
                raise Down("Tailscale is switched off.", "Run `sudo tailscale up`, or connect in its app.")
        raise Down("Tailscale has not connected.", CHECK_CONNECTION, status["BackendState"])

    def _program(self) -> list[str]:
        """The macOS app puts nothing on the PATH, crashes behind a link, and would open its window."""
        found = shutil.which("tailscale")
        is_app = MACOS_APP.exists() and (not found or MACOS_APP.samefile(found))
        path = str(MACOS_APP) if is_app else _find("tailscale", "https://tailscale.com/download")
        return ["/usr/bin/env", "TAILSCALE_BE_CLI=1", path]


Program = Tailscale | Cloudflare
PROGRAMS: dict[str, type[Program]] = {"tailscale": Tailscale, "cloudflare": Cloudflare}


def _find(name: str, source: str) -> str:
    if path := shutil.which(name):
        return path
    raise Down(f"The tunnel needs `{name}`, which is not on the PATH.", f"Install it from {source}")


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:300]
