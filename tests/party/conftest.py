from contextlib import contextmanager

import pytest

from sandbox.cluster import QUICK_SETTINGS, Cluster, quick_letsdj, wait_until
from tests.support import SONG_SECONDS, quick_youtube


@contextmanager
def running_party(*roles, song_seconds=SONG_SECONDS, **settings):
    with (
        quick_letsdj() as letsdj,
        quick_youtube(song_seconds=song_seconds) as youtube,
        Cluster(letsdj, youtube, QUICK_SETTINGS | settings) as cluster,
    ):
        cluster.youtube = youtube
        yield cluster.run_roles(*roles)


@pytest.fixture
def party(shared_party):
    """The module's cluster. No test may leave a rule broken or a scratch file behind."""
    log_length = len(shared_party.log)
    yield shared_party
    print(shared_party.log[log_length:])
    wait_until(lambda: not any((shared_party.data_dir / "scratch").iterdir()), "the scratch folder to empty")
    assert shared_party.letsdj.violations == []
    assert "Traceback" not in shared_party.log[log_length:]
