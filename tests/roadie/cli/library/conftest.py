import pytest
from typer.testing import CliRunner

from roadie.base import logs
from roadie.cli import app
from sandbox.installation import Installation
from tests.support import quick_cluster


@pytest.fixture(scope="module")
def shared():
    """A poller, a search slot and a fetch slot, for a module's tests to share."""
    with quick_cluster() as cluster:
        cluster.letsdj.allow_replacement = True
        yield cluster.run_roles("fetch", "search")


@pytest.fixture
def cluster(shared):
    yield shared
    shared.youtube.mbit = 400
    print(shared.log)
    assert shared.letsdj.violations == []


@pytest.fixture
def services(cluster, services_of):
    return services_of(cluster)


@pytest.fixture
def roadie(monkeypatch):
    """Runs a command in this process, which saves a second. `services_of` must have set the environment."""
    monkeypatch.setattr(logs, "configure", lambda *_, **__: None)  # The log stays pytest's.

    def invoke(*arguments, typed=""):
        return CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False)

    return invoke


@pytest.fixture
def stopped(letsdj, youtube, services_of):
    """An installation with nothing running, not even Redis."""
    with Installation(letsdj, youtube) as installation:
        installation.services = services_of(installation)
        yield installation
