import pytest

from tests.support import quick_cluster


@pytest.fixture(scope="module")
def cluster(processes):
    """Only Redis is running. Each module starts the roles that it needs."""
    with quick_cluster() as cluster:
        yield cluster
        print(cluster.log)


@pytest.fixture(scope="module")
def youtube(cluster):
    return cluster.youtube
