"""The disk from which every guest starts: Debian 12, with whatever the manual would download already on it.

It holds no code of Roadie's, so it is built again only when a package or a dependency changes.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.lab.manual import CHECKOUT, packages_named_in

SYSTEM = ["linux-image-amd64", "systemd", "systemd-sysv", "udev", "dbus", "kmod", "iproute2", "procps", "apparmor"]
SYSTEM += ["sudo", "curl", "git", "openssl", "openssh-server", "docker.io", "iptables"]
IN_CONTAINERS = ["python3-venv", "ca-certificates", "redis-server"]
# A set-up starts the ones that its own apt-get would have.
SERVICES = ["docker", "docker.socket", "containerd", "redis-server", "caddy", "nfs-server", "smbd"]
UNUSED = ["nmbd", "samba-ad-dc", "apt-daily.timer", "apt-daily-upgrade.timer", "e2scrub_reap", "e2scrub_all.timer"]
PLATFORMS = ["manylinux2014_x86_64", *(f"manylinux_2_{glibc}_x86_64" for glibc in range(17, 37))]

CONTAINER_ROOT = "/var/lib/container-root"
"""The files of the one image that stands in for those of Python, Redis, Caddy and Prometheus."""


class Image:
    def __init__(self, cache: Path) -> None:
        project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
        # Redis's client needs async-timeout only on a Python as old as Debian's.
        self._requirements = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
        self._requirements.append("async-timeout")
        self._dockerfile_packages = packages_named_in("deploy/Dockerfile")
        self._manual_packages = packages_named_in("docs/one-machine.md", "docs/several-machines.md", "docs/https.md")
        inputs = [self._requirements, self._dockerfile_packages, self._manual_packages, Path(__file__).read_text()]
        self.folder = cache / f"image-{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]}"
        self.disk, self.key = self.folder / "disk.img", self.folder / "key"
        self.kernel, self.initrd = self.folder / "vmlinuz", self.folder / "initrd.img"
        self.log = self.folder / "build.log"

    def build(self) -> None:
        """Replaces any older image."""
        for old in self.folder.parent.glob("image-*"):
            shutil.rmtree(old)
        self.folder.mkdir(parents=True)
        guest, container = self.folder / "guest", self.folder / "container"
        self._bootstrap(guest)
        self._run("cp", "-a", guest, container)
        self._fill_container(container)
        self._fill_guest(guest)
        for root in (guest, container):
            self._cut_off(root)
        container.rename(guest / CONTAINER_ROOT.lstrip("/"))
        for file in (self.kernel, self.initrd):
            shutil.copy(guest / file.name, file)
        unfinished = self.disk.with_suffix(".part")
        self._run("mkfs.ext4", "-q", "-E", "lazy_itable_init=0", "-d", guest, unfinished, "12G")
        shutil.rmtree(guest)
        unfinished.rename(self.disk)

    def _bootstrap(self, root: Path) -> None:
        self._run("unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", root)
        _write(root / "usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", 0o755)
        _write(root / "etc/dpkg/dpkg.cfg.d/lab", "force-unsafe-io\npath-exclude=/usr/share/doc/*\n")
        shutil.copy("/etc/hosts", root / "etc/hosts")
        self._inside(root, "apt-get update")
        self._install(root, [*IN_CONTAINERS, *self._dockerfile_packages])
        wanted = ["--only-binary=:all:", "--python-version=3.11", *(f"--platform={name}" for name in PLATFORMS)]
        self._run(sys.executable, "-m", "pip", "download", *wanted, "--dest", root / "wheels", *self._requirements)
        # pip reads "no-build-isolation" backwards: false turns the isolation off.
        _write(root / "etc/pip.conf", "[global]\nno-index = true\nfind-links = /wheels\nno-build-isolation = false\n")

    def _fill_container(self, root: Path) -> None:
        self._install_dependencies(root, "/usr/local")
        self._unpack(root, "caddy", "usr/bin/caddy", "/usr/bin/caddy")
        self._unpack(root, "prometheus", "usr/bin/prometheus", "/usr/bin/prometheus")

    def _fill_guest(self, root: Path) -> None:
        _write(root / "etc/initramfs-tools/conf.d/lab", "MODULES=list\n")
        _write(root / "usr/share/initramfs-tools/modules.d/lab", "virtio_pci\nvirtio_blk\next4\ncrc32c_generic\n")
        self._install(root, [*SYSTEM, *self._manual_packages])
        self._install_dependencies(root, "/opt/roadie")
        # Debian 12's Docker has no `compose`, and Debian 13's plugin runs with it.
        sources = root / "etc/apt/sources.list"
        sources.write_text(sources.read_text().replace("bookworm", "trixie"))
        self._inside(root, "apt-get update")
        plugin = "libexec/docker/cli-plugins/docker-compose"
        self._unpack(root, "docker-compose/trixie", f"usr/{plugin}", f"/usr/local/{plugin}")

        self._inside(root, "useradd --create-home --shell /bin/bash --groups docker owner")
        _write(root / "etc/sudoers.d/owner", "owner ALL=(ALL) NOPASSWD: ALL\n", 0o440)
        self._run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key)
        _write(root / "home/owner/.ssh/authorized_keys", self.key.with_suffix(".pub").read_text())
        _write(root / "etc/fstab", "/dev/vda / ext4 defaults 0 0\n")
        # A guest has its name and address from the lab's router, as it would at home.
        (root / "etc/hostname").unlink()
        _write(root / "etc/systemd/network/lan.network", "[Match]\nName=eth0\n[Network]\nDHCP=ipv4\n")
        self._inside(root, "systemctl enable systemd-networkd")
        self._inside(root, f"systemctl disable {' '.join(SERVICES + UNUSED)}")

    def _install(self, root: Path, packages: list[str]) -> None:
        self._inside(root, f"apt-get install -y --no-install-recommends {' '.join(packages)}")

    def _install_dependencies(self, root: Path, venv: str) -> None:
        self._inside(root, f"python3 -m venv {venv} && {venv}/bin/pip install /wheels/*.whl")

    def _unpack(self, root: Path, package: str, file: str, destination: str) -> None:
        """One program, without the service and the dependencies of its package."""
        unpack = f"cd /tmp; mkdir deb; cd deb; apt-get download {package}; dpkg-deb --extract *.deb ."
        self._inside(root, f"{unpack}; install -D {file} {destination}; rm -r /tmp/deb")

    def _cut_off(self, root: Path) -> None:
        """Leave apt nowhere to download from, and nothing of the machine that built this."""
        self._inside(root, "apt-get clean; rm -r /var/lib/apt/lists/* /usr/sbin/policy-rc.d /wheels/deno*")
        for name in ("etc/apt/sources.list", "etc/resolv.conf", "etc/machine-id"):
            _write(root / name, "")
        _write(root / "etc/hosts", "127.0.0.1 localhost\n")

    def _inside(self, root: Path, script: str) -> None:
        """In a mount namespace, so that nothing stays mounted."""
        enter = 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; exec chroot "$0" "$@"'
        proxies = [f"{name}={value}" for name, value in os.environ.items() if name.lower().endswith("_proxy")]
        environment = ["PATH=/usr/sbin:/usr/bin", "DEBIAN_FRONTEND=noninteractive", *proxies]
        self._run("unshare", "--mount", "sh", "-ec", enter, root, "env", "-i", *environment, "sh", "-ec", script)

    def _run(self, *command: str | Path) -> None:
        with self.log.open("ab") as log:
            if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode:
                raise SystemExit(f"The guests' image could not be built. See {self.log}")


def _write(file: Path, text: str, mode: int = 0o644) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)
