"""The real programs that deploy/ is written for."""

import os
import shutil
import subprocess

import pytest

from tests.support import CHECKOUT

DEPLOY = CHECKOUT / "deploy"


def require(name):
    if path := shutil.which(name):
        return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"{name} is not installed")


def run(name, *arguments, check=True, **options):
    result = subprocess.run([require(name), *arguments], capture_output=True, text=True, timeout=120, **options)
    assert not (check and result.returncode), result.stdout + result.stderr
    return result
