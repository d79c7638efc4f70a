"""Hosts as network namespaces, on a bridge in a namespace of its own. Nothing in them has a route to anywhere else."""

import ctypes
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

HUB_ADDRESS = "10.0.0.1"
_CLONE_NEWNET = 0x40000000


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str
    port: str
    """Its end of the cable, on the bridge."""

    @property
    def prefix(self):
        return ["ip", "netns", "exec", self.namespace]

    @contextmanager
    def cut_off(self):
        """Its own link stays up, so its packets vanish without an error."""
        _ip("link", "set", self.port, "nomaster")
        yield
        _ip("link", "set", self.port, "master", "bridge0")


@contextmanager
def hosts(*names):
    """For the length of the block, this thread and all that it starts are on the hub."""
    run = secrets.token_hex(4)
    with ExitStack() as stack:
        try:
            stack.enter_context(_inside(stack.enter_context(_namespace(f"roadie-{run}-hub"))))
            _ip("link", "add", "bridge0", "type", "bridge")
            _ip("address", "add", f"{HUB_ADDRESS}/24", "dev", "bridge0")
            # Left to itself a bridge borrows a port's address, and changes it when that port leaves.
            _ip("link", "set", "bridge0", "address", "02:00:00:00:00:01", "up")
            made = {}
            for number, name in enumerate(names, start=2):
                namespace = stack.enter_context(_namespace(f"roadie-{run}-{name}"))
                made[name] = _plug_in(Host(namespace, f"10.0.0.{number}", f"port{number}"))
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"Network namespaces aren't allowed here: {getattr(error, 'stderr', error)}")
        yield made


def _plug_in(host):
    _ip("link", "add", host.port, "type", "veth", "peer", "name", "eth0", "netns", host.namespace)
    _ip("link", "set", host.port, "master", "bridge0", "up")
    _ip("-n", host.namespace, "address", "add", f"{host.address}/24", "dev", "eth0")
    _ip("-n", host.namespace, "link", "set", "eth0", "up")
    return host


@contextmanager
def _namespace(name):
    _ip("netns", "add", name)
    try:
        _ip("-n", name, "link", "set", "lo", "up")
        yield name
    finally:
        _ip("netns", "delete", name)


@contextmanager
def _inside(namespace):
    with Path("/proc/thread-self/ns/net").open("rb") as home, Path("/run/netns", namespace).open("rb") as away:
        _enter(away)
        try:
            yield
        finally:
            _enter(home)


def _enter(namespace_file):
    if ctypes.CDLL(None, use_errno=True).setns(namespace_file.fileno(), _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True)
