import pytest


@pytest.fixture
def services(make_cluster, services_of):
    """Real Redis and storage, with no role running."""
    return services_of(make_cluster(ROADIE_MEDIA_TOKEN="media-token"))
