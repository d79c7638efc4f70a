import pytest

from sandbox.cluster import QUICK_SETTINGS, Cluster, quick_letsdj
from tests.support import quick_youtube


@pytest.fixture(scope="module")
def youtube():
    with quick_youtube() as standin:
        yield standin


@pytest.fixture(scope="module")
def cluster(youtube):
    """Only Redis is running. Each module starts the roles that it needs."""
    with quick_letsdj() as letsdj, Cluster(letsdj, youtube, QUICK_SETTINGS) as cluster:
        yield cluster
        print(cluster.log)
