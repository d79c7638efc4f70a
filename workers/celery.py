"""Roadie as a Celery application, for `roadie worker` and for `celery -A workers`.

Each attempt is a task in Celery's pool of threads. A slot only watches its runner, so it needs no process of its own.
"""

import json
import socket
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import Celery, signals
from celery.concurrency.thread import TaskPool
from celery.exceptions import CPendingDeprecationWarning, Retry, SecurityWarning
from celery.worker import strategy
from celery.worker.consumer import Consumer, Control, Gossip, Heart, Mingle
from celery.worker.state import maybe_shutdown
from redis.exceptions import NoPermissionError

from roadie.board.tickets import broker_settings, task_name
from roadie.host.role import running_as
from roadie.model.failures import Failure
from roadie.model.purposes import NEEDED_POOLS, Pool
from roadie.services import Services
from roadie.settings import last_folder
from roadie.settings.groups import MachineSettings, WorkerSettings, load
from workers.pool.slots import Slots


class SlotPool(TaskPool):
    """Celery's threads, each with a slot."""

    slots: Slots

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        pools = [Pool(name) for name in app.amqp.queues.consume_from]
        with running_as("+".join(pools)):
            SlotPool.slots = app.conf.get("slots") or Slots(pools, self.limit, load(WorkerSettings), Services(), None)
        self._bell, self._ear = socket.socketpair(type=socket.SOCK_DGRAM)
        self._bell.setblocking(False)

    def on_start(self) -> None:
        self.slots.start()

    def on_close(self) -> None:
        self.slots.stop()

    def on_stop(self) -> None:
        super().on_stop()
        self.slots.close()

    def register_with_event_loop(self, loop: Any) -> None:
        loop.add_reader(self._ear, self._ear.recv, 1)

    def on_apply(self, *arguments: Any, **options: Any) -> Any:
        result = super().on_apply(*arguments, **options)
        result.f.add_done_callback(self._wake_loop)
        return result

    def _wake_loop(self, _: object) -> None:
        """Or Celery would notice a free thread only at its next timer, up to a second later."""
        with suppress(BlockingIOError):
            self._bell.send(b".")


class SteadyConsumer(Consumer):
    connection_errors: tuple[type[Exception], ...]
    steps: list[object]

    def start(self) -> None:
        """Celery would give up on any error that it doesn't expect, and reconnecting now and then raises one."""
        self.connection_errors += (Exception,)
        while True:
            with suppress(Exception):
                return super().start()

    def ensure_connected(self, conn: Any) -> Any:
        """Try every second. Celery's own waits grow, and would leave a pool idle long after Redis is back."""
        conn.ensure_connection(interval_start=1, interval_step=0, interval_max=1, callback=maybe_shutdown)
        self.first_connection_attempt = False
        try:
            conn.default_channel.client.publish("roadie:celery:nothing", "")
        except NoPermissionError:  # A Redis user who is denied channels can still work, without remote control.
            self.steps[:] = [it for it in self.steps if not isinstance(it, Control | Gossip | Heart | Mingle)]
        return conn


def fill_in_ticket(task: Any, app: Celery, consumer: Consumer, **options: Any) -> Callable[..., None]:
    """The tasks' strategy. A ticket gets the most urgent work before Celery reads it, so its tools show the truth."""
    handle = strategy.default(task, app, consumer, **options)

    def on_ticket(message: Any, body: object, acknowledge: Callable[..., None], *more: Any) -> None:
        if lease := SlotPool.slots.take(task.pool):
            arguments = (lease.purpose.name, lease.subject)
            message.body = json.dumps([arguments, {}, {}])
            message.headers |= {"argsrepr": repr(arguments), "lease": lease}
            handle(message, body, acknowledge, *more)
        else:
            message.ack()

    return on_ticket


def attempt(task: Any, purpose: str, subject: str) -> str:
    if not (ended := SlotPool.slots.work(task.request.lease)):
        return "gave way"
    if not isinstance(failure := ended.result, Failure):
        return "done"
    # Without the detail, which may name a path or a host.
    raise Retry(failure.message) if ended.is_retried else Failure(failure.cause, failure.message)


def _settings() -> dict[str, object]:
    last_folder.go_there()
    return broker_settings(load(MachineSettings).redis_address) | {
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "worker_pool": f"{__name__}:{SlotPool.__name__}",
        "worker_consumer": f"{__name__}:{SteadyConsumer.__name__}",
        # A busy worker leaves the tickets to others. A limit on top of that would only make Celery idle after each.
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 0,
        "worker_enable_prefetch_count_reduction": False,
        "worker_cancel_long_running_tasks_on_connection_loss": False,
    }


_STRATEGY = f"{__name__}:{fill_in_ticket.__name__}"

app = Celery("roadie")
app.add_defaults(_settings)
for pool in Pool:
    app.task(name=task_name(pool), bind=True, throws=(Failure,), Strategy=_STRATEGY, pool=pool)(attempt)


@signals.celeryd_init.connect
def _before_a_worker_starts(conf: Any, options: dict[str, Any], **_: object) -> None:
    with running_as("worker"):
        settings = load(WorkerSettings)
    conf.worker_concurrency = sum(
        getattr(settings, f"{pool}_concurrency", 0) for pool in options.get("queues") or NEEDED_POOLS
    )
    # Our tickets carry no pickles, which is what Celery's warning about root is for.
    warnings.simplefilter("ignore", SecurityWarning)


@signals.celeryd_after_setup.connect
def _spare_the_log(**_: object) -> None:
    """Each lost connection would bring advice about a setting that is already made."""
    warnings.simplefilter("ignore", CPendingDeprecationWarning)


@signals.setup_logging.connect
def _keep_our_log(**_: object) -> None:
    """With a receiver here, Celery leaves logging alone."""


@signals.worker_shutting_down.connect
def _hand_back_at_once(**_: object) -> None:
    SlotPool.slots.stop()
