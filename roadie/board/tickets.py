"""Tickets: the Celery messages that wake a pool. They carry nothing, so a spare or lost one does no harm."""

import socket
import ssl
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from roadie.base.connection import TIMEOUT_SECONDS
from roadie.model.jobs import Kind

TASK = "roadie.ticket"
_KEY_PREFIX = "roadie:tickets:"
# One ticket keeps a slot busy until the queue is empty, so more than a large cluster's slots would be waste.
_MOST_OUTSTANDING = 64
if sys.platform == "darwin":
    _IDLE_OPTION = socket.TCP_KEEPALIVE
else:
    _IDLE_OPTION = socket.TCP_KEEPIDLE
_KEEPALIVE = {_IDLE_OPTION: 5, socket.TCP_KEEPINTVL: 2, socket.TCP_KEEPCNT: 3}


def celery_app(redis_address: str) -> Celery:
    scheme = urlsplit(redis_address).scheme
    broker = redis_address
    if scheme == "unix":
        broker = redis_address.replace("unix://", "redis+socket://", 1).replace("?db=", "?virtual_host=", 1)
    app = Celery("roadie", broker=broker, set_as_current=False)
    app.conf.update(
        broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if scheme == "rediss" else None,
        broker_connection_timeout=TIMEOUT_SECONDS,
        broker_transport_options={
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
        task_ignore_result=True,
        task_publish_retry=False,
    )
    return app


class Tickets:
    def __init__(self, redis: Redis, redis_address: str) -> None:
        self._redis = redis
        self._app = celery_app(redis_address)

    def send(self, kinds: Iterable[Kind]) -> None:
        # The sweep replaces any that can't be sent.
        with suppress(OperationalError, RedisError):
            for kind in kinds:
                self._app.send_task(TASK, queue=str(kind), priority=0)
                # Or they would pile up while a pool is down.
                self._redis.ltrim(_KEY_PREFIX + kind, 0, _MOST_OUTSTANDING - 1)

    def replace_lost(self, takeable: Mapping[Kind, int]) -> None:
        for kind, waiting in takeable.items():
            if waiting:
                outstanding = self._redis.llen(_KEY_PREFIX + kind)
                self.send([kind] * (min(waiting, _MOST_OUTSTANDING) - outstanding))
