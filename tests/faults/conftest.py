import pytest

from tests.faults.rig import Rig, pausable_tools


@pytest.fixture
def make_rig(make_cluster, services_of, youtube, tmp_path):
    """Like `make_cluster`, with the means to stop a fetch in any phase and to check what is left behind."""

    def make(**settings):
        cluster = make_cluster(PATH=pausable_tools(tmp_path / "tools"), **settings)
        return Rig(cluster, youtube, services_of(cluster).board)

    return make
