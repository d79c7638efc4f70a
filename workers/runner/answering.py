"""The runner's process: answers calls until its slot goes, then kills its own group."""

import os
import queue
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from roadie.host.processes import share_one_heap
from roadie.model.failures import Failure
from workers.runner.messages import BRAKE, Call, Gate, Reply, Toolbox

_WIND_DOWN_SECONDS = 0.2


def listen(slot: Connection, calls: queue.SimpleQueue[Call]) -> None:
    try:
        while True:
            if isinstance(message := slot.recv(), Gate):
                BRAKE.follow(message)
            else:
                calls.put(message)
    finally:
        os.killpg(0, signal.SIGKILL)


def answer(call: Call, tools: Toolbox) -> Reply:
    threads_before = set(threading.enumerate())
    try:
        return Reply(call.function(tools, *call.arguments, **call.keywords))
    except Exception as error:
        failure = Failure.of(error)
    give_up_at = time.monotonic() + _WIND_DOWN_SECONDS
    left_running = set(threading.enumerate()) - threads_before
    for thread in left_running:
        thread.join(give_up_at - time.monotonic())
    return Reply(failure=failure, spent=any(thread.is_alive() for thread in left_running))


def serve(descriptor: int) -> None:
    share_one_heap()
    with suppress(EOFError, ConnectionError):  # The slot has gone.
        slot = Connection(descriptor)
        ytdlp_args, stall_seconds, warm_up = slot.recv()
        calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
        threading.Thread(target=listen, args=(slot, calls), daemon=True).start()
        tools = Toolbox(ytdlp_args, slot.send, stall_seconds)
        with suppress(Failure):  # The call that needs it says so.
            warm_up(tools)
        while True:
            slot.send(answer(calls.get(), tools))
    os.killpg(0, signal.SIGKILL)
