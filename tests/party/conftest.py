import pytest

from tests.support import leaving_no_trace


@pytest.fixture
def party(shared_party):
    """The module's cluster."""
    with leaving_no_trace(shared_party):
        yield shared_party
