"""The manual's home network. Its router has no way out, and knows only the names of the lab."""

import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROUTER = "192.168.1.1"
ADDRESSES = {"nas": "192.168.1.10", "worker": "192.168.1.20"}
# For a name that ends so, Caddy asks no public authority for a certificate.
PUBLIC_NAME = "karaoke.local"


def hardware_address(name: str) -> str:
    return f"52:54:00:00:00:{ADDRESSES[name].rpartition('.')[2]}"


class Lan:
    """Needs network and mount namespaces of its own."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        _run("ip link set lo up")
        _run("ip link add lan type bridge")
        stack.callback(_run, "ip link delete lan")
        _run(f"ip address add {ROUTER}/24 dev lan")
        _run("ip link set lan up")
        for name in ADDRESSES:
            _run(f"ip tuntap add {name} mode tap")
            stack.callback(_run, f"ip link delete {name}")
            _run(f"ip link set {name} master lan up")

        (folder / "resolv.conf").write_text(f"nameserver {ROUTER}\n")
        subprocess.run(["mount", "--bind", folder / "resolv.conf", "/etc/resolv.conf"], check=True)
        stack.callback(_run, "umount /etc/resolv.conf")
        options = ["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/", "--log-queries"]
        options += ["--leasefile-ro", "--dhcp-range=192.168.1.0,static,infinite", "--dhcp-option=option:router"]
        options += [f"--dhcp-host={hardware_address(name)},{address}" for name, address in ADDRESSES.items()]
        options += [f"--host-record={name},{address}" for name, address in ADDRESSES.items()]
        options += [f"--host-record={PUBLIC_NAME},{ADDRESSES['nas']}"]
        self.log = folder / "router.log"
        with self.log.open("w") as log:
            self._router = stack.enter_context(subprocess.Popen(["dnsmasq", *options], stderr=log))
        stack.callback(self._router.kill)

    @contextmanager
    def router_off(self) -> Iterator[None]:
        """No guest is given its address meanwhile."""
        self._router.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._router.send_signal(signal.SIGCONT)


def _run(command: str) -> None:
    subprocess.run(command.split(), check=True)
