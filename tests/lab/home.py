"""What every set-up starts from: two new machines with a clone on each, and imitations of the world outside."""

import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from sandbox.letsdj import LetsDj
from sandbox.youtube import YouTube
from tests.lab.guest import Guest
from tests.lab.image import CONTAINER_ROOT, Image
from tests.lab.lan import PUBLIC_NAME, ROUTER, Lan
from tests.lab.manual import CHECKOUT
from tests.lab.tunnel import pack_cloudflared

BASE_URL = f"https://{PUBLIC_NAME}"
SONG_SECONDS = 10

FOR_SLOW_MACHINES = {
    "ROADIE_POLL_SECONDS": "3",
    "ROADIE_LEASE_SECONDS": "80",
    "ROADIE_STALL_SECONDS": "90",
    "ROADIE_SEARCH_TIMEOUT_SECONDS": "600",
    "ROADIE_PREVIEW_TIMEOUT_SECONDS": "600",
    "ROADIE_FETCH_CONCURRENCY": "1",
    "ROADIE_SEARCH_CONCURRENCY": "1",
    "ROADIE_PREVIEW_CONCURRENCY": "1",
    "ROADIE_SERVE_PROCESSES": "1",
    "ROADIE_PREFETCH_MB_PER_HOUR": "0",
}


def together(*tasks: Callable[[], object]) -> None:
    with ThreadPoolExecutor() as pool:
        for future in [pool.submit(task) for task in tasks]:
            future.result()


def as_lines(settings: dict[str, str]) -> str:
    return "".join(f"{name}='{value}'\n" if " " in value else f"{name}={value}\n" for name, value in settings.items())


class Home:
    def __init__(self, stack: ExitStack, image: Image, folder: Path) -> None:
        self.folder = folder
        self.lan = Lan(stack, folder)
        self.letsdj = stack.enter_context(LetsDj(ROUTER))
        self.youtube = stack.enter_context(YouTube(ROUTER, song_seconds=SONG_SECONDS))
        self.settings = {"ROADIE_API_URL": self.letsdj.url, "ROADIE_YTDLP_ARGS": self.youtube.ytdlp_args}
        self.settings |= {"ROADIE_PUBLIC_DNS_URL": f"http://{ROUTER}/nothing-answers-here", **FOR_SLOW_MACHINES}
        self.cloudflared = pack_cloudflared(folder / "tunnel")
        self.nas, self.worker = self.guests = [Guest(name, image, folder) for name in ("nas", "worker")]
        for guest in self.guests:
            stack.callback(guest.scrap)
        self.authority, self._authority_key = folder / "root.crt", folder / "root.key"

    def boot(self) -> None:
        for guest in self.guests:
            guest.power_on()
        self._make_authority()
        bundle = self._bundle_checkout()
        together(lambda: self._prepare(self.nas, bundle), lambda: self._prepare(self.worker, bundle))

    def lend_authority(self, caddys_data: str) -> None:
        """Caddy on the NAS then signs with it, in place of a public one."""
        for file in (self.authority, self._authority_key):
            self.nas.write(f"{caddys_data}/caddy/pki/authorities/local/{file.name}", file.read_text())

    def _make_authority(self) -> None:
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -days 3650"
        files = ["-keyout", self._authority_key, "-out", self.authority]
        subprocess.run([*request.split(), "-addext", "keyUsage=keyCertSign", *files], check=True, capture_output=True)

    def _bundle_checkout(self) -> bytes:
        """The files as they are now, committed or not, as one commit."""
        git = ["git", f"--git-dir={self.folder}/git", f"--work-tree={CHECKOUT}", "-c", "user.name=Lab"]
        git += ["-c", "user.email=lab@example.com"]
        for command in ("init -q -b main", "add -A", "commit -q -m Snapshot"):
            subprocess.run([*git, *command.split()], check=True)
        return subprocess.run([*git, "bundle", "create", "-", "HEAD", "main"], check=True, capture_output=True).stdout

    def _prepare(self, guest: Guest, bundle: bytes) -> None:
        guest.wait_for_shell()
        guest.write("/etc/resolv.conf", f"nameserver {ROUTER}\n")
        trusted = "lib/python3.11/site-packages/certifi/cacert.pem"
        guest.run(f"sudo tee -a {{/opt/roadie,{CONTAINER_ROOT}/usr/local}}/{trusted}", self.authority.read_text())
        guest.run("cat > bundle; git clone -q bundle upstream; git clone -q upstream roadie", bundle)
