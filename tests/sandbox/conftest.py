import pytest

from sandbox.letsdj import LetsDj


@pytest.fixture
def letsdj():
    """With the protocol's own intervals."""
    with LetsDj() as letsdj:
        yield letsdj
