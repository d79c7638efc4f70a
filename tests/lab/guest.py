"""One virtual machine, under software emulation, and the owner's shell on it."""

import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from tests.lab.image import Image
from tests.lab.lan import ADDRESSES, hardware_address

T = TypeVar("T")

PATIENCE = 900
"""In seconds. An emulated processor is some twenty times slower than a real one."""

# QEMU translates code anew at each new address, and any other clock costs a call to an emulated device.
_FOR_SPEED = "norandmaps tsc=reliable mitigations=off init_on_alloc=0 audit=0"


class CommandFailed(Exception):
    pass


def eventually(look: Callable[[], T], what: str, seconds: float = PATIENCE, every: float = 3) -> T:
    """The first true answer. It looks seldom, since each look takes a guest's time."""
    give_up_at = time.monotonic() + seconds
    while not (answer := look()):
        if time.monotonic() > give_up_at:
            raise TimeoutError(f"Waited {seconds:g} s for {what}.")
        time.sleep(every)
    return answer


class Guest:
    def __init__(self, name: str, image: Image, folder: Path) -> None:
        self.name, self.address = name, ADDRESSES[name]
        self._image, self._folder = image, folder
        self._disk = folder / f"{name}.qcow2"
        self._qemu: subprocess.Popen[bytes] | None = None
        self._boots = 0
        subprocess.run(
            ["qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", image.disk, self._disk], check=True
        )

        options = ["BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "ConnectTimeout=60"]
        options += ["LogLevel=error", "ControlMaster=auto", "ControlPersist=yes", f"ControlPath={folder}/{name}.ssh"]
        self._ssh = ["ssh", "-F", "none", "-i", str(image.key), *(f"-o{it}" for it in options), f"owner@{self.address}"]
        # It joins the lab's own connection, so it works from outside the namespace. It never makes another.
        join = f"ssh -F none -o ProxyCommand=false -S {folder}/{name}.ssh {name}"
        (folder / f"ssh-{name}").write_text(f'#!/bin/sh\nexec {join} "$@"\n')
        (folder / f"ssh-{name}").chmod(0o755)

    def power_on(self) -> None:
        self._boots += 1
        kernel = f"root=/dev/vda rw console=ttyS0 net.ifnames=0 systemd.hostname={self.name} {_FOR_SPEED}"
        network = f"tap,ifname={self.name},script=no,downscript=no,model=virtio,mac={hardware_address(self.name)}"
        command = ["qemu-system-x86_64", "-accel", "tcg,thread=multi", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"]
        command += ["-smp", "1", "-m", "3G", "-nodefaults", "-display", "none", "-device", "virtio-rng-pci"]
        command += ["-kernel", str(self._image.kernel), "-initrd", str(self._image.initrd), "-append", kernel]
        command += ["-drive", f"file={self._disk},if=virtio,cache=unsafe", "-nic", network]
        self._qemu = subprocess.Popen([*command, "-serial", f"file:{self._console}"], stdin=subprocess.DEVNULL)

    @property
    def _console(self) -> Path:
        return self._folder / f"{self.name}-boot-{self._boots}.log"

    def has_printed(self, words: str) -> bool:
        """On its console, since it was last switched on."""
        return self._console.exists() and words in self._console.read_text(errors="replace")

    def wait_for_shell(self) -> None:
        eventually(lambda: self.succeeds("true"), f"{self.name} to boot")

    def cut_power(self) -> None:
        subprocess.run([*self._ssh, "-O", "exit"], capture_output=True)
        if self._qemu:
            self._qemu.terminate()
            self._qemu.wait()

    def scrap(self) -> None:
        self.cut_power()
        self._disk.unlink()

    def run(self, script: str, typed: str | bytes = b"", seconds: float = PATIENCE) -> str:
        """Runs in the owner's home, up to the first command that fails, and returns what was printed."""
        started = time.monotonic()
        result = subprocess.run(
            [*self._ssh, f"bash -eo pipefail -c {shlex.quote(script)} 2>&1"],
            input=typed.encode() if isinstance(typed, str) else typed,
            capture_output=True,
            timeout=seconds,
        )
        output = (result.stdout + result.stderr).decode(errors="replace")
        with (self._folder / f"{self.name}-commands.log").open("a") as log:
            log.write(f"$ {script}\n{output[-20_000:]}[{result.returncode}, {time.monotonic() - started:.0f} s]\n\n")
        if result.returncode:
            raise CommandFailed(f"On {self.name}, this exited with {result.returncode}:\n{script}\n{output[-4000:]}")
        return output

    def succeeds(self, script: str) -> bool:
        try:
            self.run(script)
        except CommandFailed:
            return False
        return True

    def write(self, path: str, content: str | bytes) -> None:
        self.run(f"sudo install -D -m 644 /dev/stdin {path}", content)
