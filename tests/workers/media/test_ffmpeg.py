import threading
import time

from sandbox.cluster import wait_until
from tests.support import apply_brake, release_brake, stopped_children, toolbox
from workers.media.ffmpeg import convert


def test_a_conversion_stands_still_while_the_brake_is_on_and_tells_its_percent(processes):
    told = []
    apply_brake()
    run = ("-re", "-f", "lavfi", "-i", "sine=d=1.5", "-f", "null", "-")
    converting = threading.Thread(target=convert, args=(toolbox(tell=told.append), 1.5, run, run), daemon=True)
    converting.start()

    wait_until(lambda: len(stopped_children()) == 2, "both runs to stop")
    time.sleep(0.2)
    assert len(stopped_children()) == 2
    assert converting.is_alive()
    release_brake()
    converting.join(60)

    assert not converting.is_alive()
    assert 0 < max(it.percent for it in told) <= 100
