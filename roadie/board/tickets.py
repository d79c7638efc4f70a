"""Tickets: the Celery messages that start attempts.

The worker that gets one fills it in with the most urgent work on the board, so a spare or lost one does no harm.
"""

import socket
import ssl
import sys
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from celery import Celery
from kombu import Queue
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from roadie.base.connection import TIMEOUT_SECONDS
from roadie.model.purposes import NEEDED_POOLS, Pool

_KEY_PREFIX = "roadie:celery:"
if sys.platform == "darwin":
    _IDLE_OPTION = socket.TCP_KEEPALIVE
else:
    _IDLE_OPTION = socket.TCP_KEEPIDLE
_KEEPALIVE = {_IDLE_OPTION: 5, socket.TCP_KEEPINTVL: 2, socket.TCP_KEEPCNT: 3}


def task_name(pool: Pool) -> str:
    return f"roadie.{pool}"


def broker_settings(redis_address: str) -> dict[str, object]:
    scheme = urlsplit(redis_address).scheme
    if scheme == "unix":
        redis_address = redis_address.replace("unix://", "redis+socket://", 1).replace("?db=", "?virtual_host=", 1)
    return {
        "broker_url": redis_address,
        "broker_use_ssl": {"ssl_cert_reqs": ssl.CERT_REQUIRED} if scheme == "rediss" else None,
        "broker_connection_timeout": TIMEOUT_SECONDS,
        "broker_transport_options": {
            "global_keyprefix": _KEY_PREFIX,
            # With emulated acknowledgements, a Redis restart crashes the worker. Leases do their job here.
            "ack_emulation": False,
            "max_retries": 0,
            # Or a pool that was cut off while Redis restarted would wait for ever on its old connection.
            "socket_keepalive": True,
            "socket_keepalive_options": _KEEPALIVE,
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
        },
        "task_queues": [Queue(pool.value, routing_key=pool.value) for pool in NEEDED_POOLS],
        "task_ignore_result": True,
        "task_publish_retry": False,
    }


class Tickets:
    def __init__(self, redis: Redis, redis_address: str) -> None:
        self._redis = redis
        self._app = Celery("roadie", set_as_current=False)
        self._app.conf.update(broker_settings(redis_address))

    def top_up(self, takeable: Mapping[Pool, int]) -> None:
        """Until each piece of work that could start has one. The next sweep sends any that can't be sent now."""
        with suppress(OperationalError, RedisError):
            for pool, waiting in takeable.items():
                for _ in range(waiting and waiting - self._redis.llen(_KEY_PREFIX + pool)):
                    self._app.send_task(task_name(pool), queue=pool.value, priority=0)
