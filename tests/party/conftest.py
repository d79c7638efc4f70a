import pytest

from sandbox.cluster import wait_until


@pytest.fixture
def party(shared_party):
    """The module's cluster. No test may leave a rule broken or a scratch file behind."""
    log_length = len(shared_party.log)
    yield shared_party
    print(shared_party.log[log_length:])
    wait_until(lambda: not any((shared_party.data_dir / "scratch").iterdir()), "the scratch folder to empty")
    assert shared_party.letsdj.violations == []
    assert "Traceback" not in shared_party.log[log_length:]
