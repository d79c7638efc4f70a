"""The poller, two worker hosts and the media server, each in a network namespace, with one shared folder."""

from contextlib import ExitStack

import pytest
import requests

from roadie.board.board import Board
from roadie.settings.groups import Timings
from sandbox.cluster import QUICK_SETTINGS, quick_letsdj, wait_until
from tests.faults.network import HUB_ADDRESS, hosts
from tests.faults.rig import Rig, song
from tests.support import DONE, PATIENCE, QuickCluster, quick_youtube


class HubCluster(QuickCluster):
    def start(self):
        self.start_redis(HUB_ADDRESS)

    def role_on(self, host, *arguments, **settings):
        return self.role(*arguments, prefix=host.prefix, ROADIE_REDIS_URL=self.redis_url(HUB_ADDRESS), **settings)


@pytest.fixture
def lab(processes):
    with ExitStack() as stack:
        machines = stack.enter_context(hosts("poller", "first", "second", "media"))
        letsdj = stack.enter_context(quick_letsdj(HUB_ADDRESS))
        youtube = stack.enter_context(quick_youtube(HUB_ADDRESS))
        cluster = stack.enter_context(HubCluster(letsdj, youtube, QUICK_SETTINGS))
        stack.callback(lambda: print(cluster.log))
        yield machines, Rig(cluster, youtube, Board(cluster.redis, Timings(lease_seconds=4)))


def test_a_host_cut_off_in_mid_download_loses_its_job_and_works_again_when_restored(lab):
    machines, rig = lab
    cluster, letsdj = rig.cluster, rig.letsdj
    media = f"{machines['media'].address}:8700"
    cluster.role_on(machines["poller"], "poller")
    cluster.role_on(machines["media"], "serve", ROADIE_BIND=media)
    first = cluster.role_on(machines["first"], "worker", "fetch")
    wait_until(lambda: letsdj.announcement and cluster.slots(), "the roles to start", 90)

    def play(name):
        try:
            url = letsdj.media_url(song(name)).replace(cluster.base_url, f"http://{media}")
            return requests.get(url, timeout=PATIENCE)
        except requests.ConnectionError:
            return None

    wait_until(lambda: play("cut") is not None, "the media server to start")
    assert play("cut").status_code == 404

    with ExitStack() as outage:
        with rig.held_in("downloading"):
            job = rig.fetch_until("downloading", "cut")
            outage.enter_context(machines["first"].cut_off())
        second = cluster.role_on(machines["second"], "worker", "fetch")
        assert job.wait(PATIENCE) == DONE
        [stored] = rig.stored()
        assert play("cut").content == stored.read_bytes()
        assert "retrying" in job.phases
        published = stored.stat().st_ino
        rig.wait_for_log("cut off from both")

    second.terminate()
    second.wait(PATIENCE)
    assert letsdj.fetch(song("restored")).wait(PATIENCE) == DONE
    assert play("restored").status_code == 200
    assert (first.poll(), stored.stat().st_ino) == (None, published)
    rig.assert_sound()
