import os
import signal
import tempfile
from contextlib import ExitStack

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from roadie.services import Services
from sandbox.cluster import QUICK_SETTINGS, quick_letsdj
from sandbox.installation import NOWHERE, without_own_settings
from tests.support import (
    LOOPBACK_ONLY,
    UNLEVELLED,
    QuickCluster,
    chromium_path,
    quick_cluster,
    quick_youtube,
    release_brake,
    run_here,
)

pytest_plugins = ["tests.tiers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_developers_settings(tmp_path_factory):
    """No test sees `.env`, a `ROADIE_*` variable or a proxy, and none asks public DNS."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - without_own_settings(os.environ).keys():
            patch.delenv(name)
        for name, value in NOWHERE.items():
            patch.setenv(name, value)
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        # A module's fixtures start before any test has its own.
        patch.setenv("ROADIE_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _with_no_remembered_settings(monkeypatch):
    """`roadie init` notes its folder here, which must be neither the developer's home nor another test's."""
    with tempfile.TemporaryDirectory(prefix="roadie-", dir="/tmp") as state:
        monkeypatch.setenv("ROADIE_STATE_DIR", state)
        yield


@pytest.fixture(autouse=True)
def _leaving_the_brake_off():
    """The whole process shares it, so it would stop every later test's ffmpeg."""
    yield
    release_brake()


@pytest.fixture
def letsdj():
    with quick_letsdj() as standin:
        yield standin


@pytest.fixture
def youtube(processes):
    with quick_youtube() as standin:
        yield standin


@pytest.fixture
def make_cluster(letsdj, youtube):
    """`make_cluster(ROADIE_X="…")` starts Redis; `.run_roles("fetch", …)` adds the poller and those roles."""
    with ExitStack() as stack:

        def make(**overrides):
            cluster = stack.enter_context(QuickCluster(letsdj, youtube, QUICK_SETTINGS | UNLEVELLED | overrides))
            stack.callback(lambda: print(cluster.log))
            return cluster

        yield make


@pytest.fixture
def services_of(monkeypatch):
    """The shared parts in this process, with a cluster's settings."""

    def connect(cluster):
        for name, value in cluster.environment.items():
            if name.startswith(("ROADIE_", "SANDBOX_")):
                monkeypatch.setenv(name, value)
        return Services()

    return connect


@pytest.fixture
def cluster(make_cluster):
    """Redis and storage, with no role running. A module that needs more has a `cluster` of its own."""
    return make_cluster(ROADIE_MEDIA_TOKEN="media-token")


@pytest.fixture
def services(cluster, services_of):
    return services_of(cluster)


@pytest.fixture(scope="module")
def shared(processes):
    """A poller, a search slot and a fetch slot, for a module's tests to share."""
    with quick_cluster() as cluster:
        cluster.letsdj.allow_replacement = True
        yield cluster.run_roles("fetch", "search")


@pytest.fixture
def working(shared):
    """One test's turn on the module's `shared` cluster."""
    yield shared
    shared.youtube.mbit = 400
    print(shared.log)
    assert shared.letsdj.violations == []


@pytest.fixture
def roadie(monkeypatch, tmp_path):
    """`roadie(cluster, "status", ROADIE_X="…")` runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return run_here


@pytest.fixture(scope="module")
def browser(processes):
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path(), args=LOOPBACK_ONLY)
        yield chromium
        chromium.close()
