import threading
import time

from sandbox.cluster import wait_until
from tests.support import stopped_children
from workers.media.ffmpeg import convert
from workers.runner.messages import Toolbox


def test_a_conversion_stands_still_while_its_gate_is_shut_and_tells_its_percent(processes):
    told, gate = [], threading.Event()
    run = ("-re", "-f", "lavfi", "-i", "sine=d=1.5", "-f", "null", "-")
    converting = threading.Thread(target=convert, args=(Toolbox("", gate, told.append, 10), 1.5, run, run), daemon=True)
    converting.start()

    wait_until(lambda: len(stopped_children()) == 2, "both runs to stop")
    time.sleep(0.2)
    assert (len(stopped_children()), converting.is_alive()) == (2, True)
    gate.set()
    converting.join(60)

    assert not converting.is_alive()
    assert 0 < max(it.percent for it in told) <= 100
