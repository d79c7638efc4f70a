"""The sandbox's `cloudflared`, for a guest. Its public address is on the loopback of wherever it runs."""

import base64
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from sandbox.tunnels import Tunnels, programs


def pack_cloudflared(folder: Path) -> str:
    """As one file, like the real program."""
    with Tunnels(folder, clock_speed=1):
        shutil.copy(programs.__file__, folder)
        files = subprocess.run(["tar", "-cz", "-C", folder, "."], check=True, capture_output=True).stdout
    return f"""#!/bin/sh
folder=$(mktemp -d)
echo {base64.b64encode(files).decode()} | base64 -d | tar -xz -C "$folder"
exec python3 -ISu "$folder/programs.py" "$folder" 1 cloudflared "$@"
"""


def checksum_command(media_url: str) -> str:
    """Prints the SHA-256 of a song that it gets through the tunnel."""
    url = urlsplit(media_url)
    request = f"{url._replace(netloc=f'127.0.0.1:{url.port}').geturl()!r}, context=ssl._create_unverified_context()"
    code = (
        f"import hashlib, ssl, urllib.request as web; print(hashlib.sha256(web.urlopen({request}).read()).hexdigest())"
    )
    return f"python3 -c {shlex.quote(code)}"
