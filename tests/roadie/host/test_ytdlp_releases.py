from contextlib import closing

import pytest

from roadie.host.ytdlp_releases import installed_upgrade, prune
from tests.roadie.host.releases import contents, place_release
from workers.runner.handle import Runner
from workers.sources.youtube.warm import warm_up


@pytest.fixture
def state(tmp_path):
    return tmp_path.resolve() / "state dir"


def test_a_release_is_pruned_only_once_its_runner_has_gone(processes, state):
    place_release(state, "2999.1.1")
    with closing(Runner("", 10, state)) as runner:
        runner.refresh()
        place_release(state, "2999.1.2")
        place_release(state, "2999.1.3")
        prune(state)
        assert contents(state) == ["2999.1.1", "2999.1.2", "2999.1.3", "current", "previous"]
        runner.call(warm_up)
        assert runner.refresh()
        prune(state)
        assert contents(state) == ["2999.1.2", "2999.1.3", "current", "previous"]


def test_a_stale_upgrade_gives_way_to_roadies_own_copy(state):
    place_release(state, "2020.1.1")
    place_release(state, "2020.1.2")
    assert installed_upgrade(state) is None
    prune(state)
    assert contents(state) == []
