"""Stand-ins for `cloudflared` and `tailscale`, with the flags and output that their sources give.

Their public address is HTTPS on loopback, so it has a port where the real ones have a name.
"""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Literal

from sandbox.machine import free_port

Mood = Literal[
    "fine", "offline", "unpublished", "rate limited", "no service", "signed out", "not enabled", "denied", "port taken"
]
"""`unpublished` is connected, but its address gives an error page. The last five are Tailscale's own."""


class Tunnels:
    """Put `folder` first on the PATH, and trust `certificate`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.certificate = folder, folder / "certificate.pem"
        folder.mkdir()
        (folder / "port").write_text(str(free_port()))
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tunnel"
        files = ["-keyout", str(folder / "key.pem"), "-out", str(self.certificate)]
        command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files]
        subprocess.run(command, check=True, capture_output=True)
        for name in ("cloudflared", "tailscale"):
            program = [sys.executable, "-ISu", str(Path(__file__).with_name("programs.py")), str(folder), name]
            (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(program)} "$@"\n')
            (folder / name).chmod(0o755)
        self.set_mood("fine")

    def set_mood(self, mood: Mood) -> None:
        (self.folder / "next-mood").write_text(mood)
        (self.folder / "next-mood").replace(self.folder / "mood")
