"""Staying awake, with scripts in place of the system's programs."""

import os
import shutil

import psutil
import pytest

from poller.upkeep.vigil import Vigil
from sandbox.cluster import QUICK_SETTINGS, wait_until
from sandbox.demo import Stack
from tests.support import has_ended


@pytest.fixture
def holders(tmp_path, monkeypatch):
    """The processes that have been started to keep the machine awake. Like the real ones, they last until killed."""
    note = tmp_path / "holders"
    note.touch()
    for name in ("caffeinate", "systemd-inhibit"):
        (tmp_path / name).write_text(f'#!/bin/sh\nsleep 600 &\necho $! >> "{note}"\nwait\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda: [int(pid) for pid in note.read_text().split()]


def test_the_machine_stays_awake_from_a_partys_first_sign_until_an_hour_after_its_last(services, holders, monkeypatch):
    monkeypatch.setenv("SANDBOX_CLOCK_SPEED", "1e12")
    watch = Vigil(services)

    def step(*, is_an_hour_later):
        monkeypatch.setenv("SANDBOX_CLOCK_SPEED", "1e12" if is_an_hour_later else "1")
        watch.step()

    services.board.overview()
    for party in (1, 2):
        wait_until(lambda: services.seconds_since_party() > 0.001)
        step(is_an_hour_later=True)
        step(is_an_hour_later=False)
        step(is_an_hour_later=False)
        wait_until(lambda party=party: len(holders()) == party, "the machine to be kept awake")
        holder = psutil.Process(holders()[-1])
        assert not has_ended(holder)
        step(is_an_hour_later=True)
        wait_until(lambda holder=holder: has_ended(holder), "it to be let go")
    assert len(holders()) == 2


def test_a_machine_without_the_program_is_left_alone(services, monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("PATH", str(tmp_path))
    before = psutil.Process().children()
    Vigil(services).step()
    assert psutil.Process().children() == before
    assert capfd.readouterr() == ("", "")


def test_a_program_that_is_refused_is_not_left_a_zombie(services, monkeypatch, tmp_path):
    for name in ("caffeinate", "systemd-inhibit"):
        (tmp_path / name).symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(tmp_path))
    before, watch = psutil.Process().children(), Vigil(services)
    wait_until(lambda: watch.step() or psutil.Process().children() == before, "it to be cleared away", 10)


def test_up_keeps_the_machine_awake_until_it_stops(holders, letsdj, youtube):
    with Stack(letsdj, youtube, QUICK_SETTINGS):
        holder = psutil.Process(wait_until(holders, "the machine to be kept awake")[0])
    wait_until(lambda: has_ended(holder), "it to be let go")
