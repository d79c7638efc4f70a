"""Shared storage that can fail: a real mount, and a plain folder for where mounting isn't allowed."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest


class MountedDisk:
    """A tmpfs, seen through a second mount that can go and come back with its files."""

    def __init__(self, folder):
        self.device, self.path = folder / "device", folder / "data"

    def __enter__(self):
        self.device.mkdir()
        self.path.mkdir()
        try:
            _run("mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", self.device)
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"Mounting a tmpfs isn't allowed here: {getattr(error, 'stderr', error)}")
        _run("mount", "--bind", self.device, self.path)
        return self

    def __exit__(self, *exception):
        for mount in (self.path, self.device):
            with suppress(subprocess.CalledProcessError):
                _run("umount", "--lazy", mount)

    def move_to(self, path):
        _run("umount", self.path)
        self.path = self.path.rename(path)
        _run("mount", "--bind", self.device, self.path)

    @contextmanager
    def unmounted(self):
        _run("umount", "--lazy", self.path)
        yield
        _run("mount", "--bind", self.device, self.path)

    @contextmanager
    def unwritable(self):
        _run("mount", "-o", "remount,bind,ro", self.path)
        yield
        _run("mount", "-o", "remount,bind,rw", self.path)

    @contextmanager
    def full(self):
        filler = self.device / "filler"
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(4096))
        yield
        filler.unlink()


class PlainDisk:
    def __init__(self, folder):
        self._away, self.path = folder / "away", folder / "data"

    @contextmanager
    def unmounted(self):
        self.path.rename(self._away)
        self.path.mkdir()
        yield
        self._away.replace(self.path)

    @contextmanager
    def unwritable(self):
        """A file in the way, since permissions don't stop root."""
        scratch = self.path / "scratch"
        shutil.rmtree(scratch)
        scratch.touch()
        yield
        scratch.unlink()
        scratch.mkdir()


def _run(*command):
    subprocess.run(command, check=True, capture_output=True, text=True)
