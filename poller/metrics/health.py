"""Whether the poller is doing its job. An absent lets.dj or disk doesn't count: a restart wouldn't bring it back."""

import threading
import time
from collections.abc import Sequence

from redis import RedisError

from poller.sweep import Sweeper
from roadie.monitoring.troubles import explain
from roadie.services import Services


def trouble(services: Services, sweeper: Sweeper, loops: Sequence[threading.Thread]) -> str | None:
    if ended := [loop.name for loop in loops if not loop.is_alive()]:
        return f"These loops have ended: {', '.join(ended)}."
    try:
        services.redis.ping()
    except RedisError as error:
        return str(explain(error))
    longest_gap = services.timings.poll_seconds + services.timings.lease_seconds
    if sweeper.swept_at is None or time.monotonic() - sweeper.swept_at > longest_gap:
        return "The board has not been swept lately."
    return None
