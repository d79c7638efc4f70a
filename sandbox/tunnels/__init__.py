"""Stand-ins for `cloudflared` and `tailscale`, with the flags and output that their sources give, and for DNS.

Their public address is HTTPS on loopback, so it has a port after its name. Only the stand-in for DNS knows that name.
"""

import json
import math
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import parse_qs, urlsplit

from sandbox.machine import free_port
from sandbox.serving import Handler, Server
from sandbox.tunnels.programs import TAILNET_NAME

Mood = Literal[
    # Both programs'. `unpublished` is connected, but its public address gives an error page.
    "fine",
    "offline",
    "unpublished",
    # The network's.
    "UDP blocked",
    "public DNS blocked",
    "relays blocked",
    # Cloudflare's.
    "rate limited",
    "slow DNS",
    # Tailscale's. With `no listener`, another server holds this machine's port 443, and Funnel works all the same.
    "no service",
    "signed out",
    "not enabled",
    "denied",
    "port taken",
    "not in DNS",
    "no listener",
]

_LOOPBACK = "127.0.0.1"
_SECONDS_OF_A_MISS = {"ts.net": 300, "trycloudflare.com": 1800}
_A_RECORD, _NO_SUCH_NAME = 1, 3
_getaddrinfo = socket.getaddrinfo


class Tunnels:
    """Run Roadie with `environment`, inside a `with` block. Its PATH has nothing but the stand-ins."""

    def __init__(self, folder: Path, clock_speed: float) -> None:
        self.folder, self.certificate = folder, folder / "certificate.pem"
        self.missed: dict[str, float] = {}
        """The names that were asked for before DNS had them, and until when it remembers that."""
        self._clock_speed = clock_speed
        self._ports = {"funnel": free_port(), "listener": free_port()}
        (folder / "names").mkdir(parents=True)
        (folder / "ports").write_text(json.dumps(self._ports))
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tunnel"
        files = ["-keyout", str(folder / "key.pem"), "-out", str(self.certificate)]
        names = f"subjectAltName=DNS:{TAILNET_NAME},DNS:*.trycloudflare.com"
        subprocess.run(["openssl", *request.split(), "-addext", names, *files], check=True, capture_output=True)
        for name in ("cloudflared", "tailscale"):
            _write_script(folder / name, f'exec {self._program(name)} "$@"')
        self.set_mood("fine")
        self._dns = Server(_LOOPBACK, 0, self._dns_over_https())
        self.environment = {
            "PATH": str(folder),
            "REQUESTS_CA_BUNDLE": str(self.certificate),
            "ROADIE_PUBLIC_DNS_URL": f"{self._dns.url}/dns-query",
            "SANDBOX_CLOCK_SPEED": str(clock_speed),
        }

    def __enter__(self) -> Self:
        self._dns.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._dns.stop()

    def set_mood(self, mood: Mood) -> None:
        self._mood = mood
        (self.folder / "next-mood").write_text(mood)
        (self.folder / "next-mood").replace(self.folder / "mood")

    def install_as_on_macos(self, on_the_path: Literal["nothing", "a link", "a script"]) -> Path:
        """Returns the app's own command. The app's optional script runs it without `exec`."""
        app, command = self.folder / "Tailscale.app/Contents/MacOS/Tailscale", self.folder / "tailscale"
        app.parent.mkdir(parents=True)
        _write_script(
            app,
            f'[ "$0" = {shlex.quote(str(app))} ] || {{ echo "Fatal error: unknown bundle identifier"; exit 133; }}',
            '[ "$TAILSCALE_BE_CLI" = 1 ] || { echo "The Tailscale GUI failed to start"; exit 0; }',
            f'exec {self._program("tailscale")} "$@"',
        )
        command.unlink()
        if on_the_path == "a link":
            command.symlink_to(app)
        elif on_the_path == "a script":
            _write_script(command, f'{shlex.quote(str(app))} "$@"', "exit $?")
        return app

    def getaddrinfo(self, host: str, port: Any, *arguments: Any, **options: Any) -> Any:
        """This machine's own resolver. MagicDNS leads to Tailscale's local listener, and so around Funnel."""
        if host == TAILNET_NAME:
            port = self._ports["listener"]
        elif host != _LOOPBACK and not self._is_in_dns(host):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return _getaddrinfo(_LOOPBACK, port, *arguments, **options)

    def _is_in_dns(self, name: str) -> bool:
        now, published_at = time.time(), math.inf
        if now < self.missed.get(name, 0):
            return False
        with suppress(FileNotFoundError):
            published_at = float((self.folder / "names" / name).read_text())
        if now >= published_at and self._mood != "not in DNS":
            return True
        self.missed[name] = now + _SECONDS_OF_A_MISS.get(".".join(name.split(".")[-2:]), 0) / self._clock_speed
        return False

    def _dns_over_https(self) -> type[Handler]:
        tunnels = self

        class Resolver(Handler):
            def do_GET(self) -> None:  # noqa: N802
                (name,) = parse_qs(urlsplit(self.path).query)["name"]
                if tunnels._mood in ("offline", "public DNS blocked"):
                    self.close_connection = True
                elif self.headers["Accept"] != "application/dns-json":
                    self.send(400, b"")
                elif tunnels._is_in_dns(name):
                    record = {"name": name, "type": _A_RECORD, "TTL": 300, "data": _LOOPBACK}
                    self.send(200, json.dumps({"Status": 0, "Answer": [record]}).encode())
                else:
                    self.send(200, json.dumps({"Status": _NO_SUCH_NAME}).encode())

        return Resolver

    def _program(self, name: str) -> str:
        source = Path(__file__).with_name("programs.py")
        return shlex.join([sys.executable, "-ISu", str(source), str(self.folder), str(self._clock_speed), name])


def _write_script(path: Path, *lines: str) -> None:
    path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    path.chmod(0o755)
