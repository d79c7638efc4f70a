"""The faults of the soak. Each strikes a busy cluster, and returns once its cause is gone."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from random import Random

import psutil

from benchmarks.soak.home import Home
from sandbox.cluster import QUICK_SETTINGS, wait_until
from sandbox.victims import frozen, hanging

_LEASE_SECONDS = float(QUICK_SETTINGS["ROADIE_LEASE_SECONDS"])
_PAST_LEASE_SECONDS = _LEASE_SECONDS + 1
_UNWELL_SECONDS = 2
# Longer than a worker waits for a file to open.
_HANG_SECONDS = 5
_CHANGED_AT_ONCE = 3
_POOLS = ("fetch", "fetch", "search", "preview", "voice")


@dataclass(frozen=True)
class Fault:
    strike: Callable[[], None]
    fails_with: str | None = None
    """Words in the reason for which good jobs may fail meanwhile."""
    ends_a_role: bool = False


class Saboteur:
    """It only ends roles. Starting them again is up to `roadie up`."""

    def __init__(self, cluster: Home, seed: int) -> None:
        self._cluster = cluster
        self._random = Random(seed)
        letsdj = cluster.letsdj.faults
        self.faults = {
            "runner killed": _ending(self._kill_runner),
            "runners' parent killed": _ending(lambda: self._end("runners")),
            "worker killed": _ending(self._end_worker, os.kill, signal.SIGKILL),
            "worker stopped": _ending(self._end_worker, os.kill, signal.SIGTERM),
            "worker's group stopped": _ending(self._end_worker, os.killpg, signal.SIGTERM),
            "worker frozen": _lasting(lambda: frozen(cluster.child(self._pick_pool())), _PAST_LEASE_SECONDS),
            "poller killed": _ending(self._kill_poller),
            "two pollers": _ending(self._overlap_pollers),
            "Redis restarted": _ending(self._restart_redis),
            "Redis's file damaged": _ending(self._damage_redis),
            "Redis frozen": Fault(self._freeze_redis),
            "Redis flushed": Fault(self._flush_redis),
            "lets.dj down": _lasting(letsdj.down),
            "lets.dj slow": _lasting(partial(letsdj.slow, 0.5)),
            "lets.dj 429": _lasting(partial(letsdj.rate_limited, 1)),
            "lets.dj 503": _lasting(letsdj.failing),
            "lets.dj HTML": _lasting(letsdj.html),
            "syncs refused": _lasting(partial(letsdj.refusing_syncs, 422, "no"), fails_with="refused to add it"),
            "disk unmounted": Fault(self._unmount, fails_with="disk is not mounted"),
            "files' share hangs": Fault(self._hang_files, fails_with="is not answering"),
            "files changed": Fault(self._change_files),
        }

    def _pick_pool(self) -> str:
        return self._random.choice(_POOLS)

    def _end(self, name: str, send: Callable[[int, int], None] = os.kill, number: int = signal.SIGKILL) -> None:
        """Returns once its successor runs."""
        self._cluster.ended[name] += 1
        send((victim := self._cluster.child(name)).pid, number)
        wait_until(lambda: self._cluster.child(name) != victim, f"another {name}")

    def _end_worker(self, send: Callable[[int, int], None], number: signal.Signals) -> None:
        self._end(self._pick_pool(), send, number)

    def _kill_runner(self) -> None:
        if runners := self._cluster.child("runners").children():
            with suppress(psutil.NoSuchProcess):
                self._random.choice(runners).kill()

    def _kill_poller(self) -> None:
        # A page that was claimed and not yet stored stays silent until lets.dj hands it out again.
        with self._cluster.letsdj.faults.excused():
            time.sleep(0.3)
            self._end("poller")

    def _overlap_pollers(self) -> None:
        second = self._cluster.role("poller", ROADIE_METRICS_BIND="127.0.0.1:0")
        time.sleep(_LEASE_SECONDS)
        self._end("poller", number=signal.SIGTERM)
        second.terminate()
        second.wait(30)

    def _restart_redis(self) -> None:
        with self._cluster.letsdj.faults.provider_divided(), self._without_redis():
            time.sleep(self._random.uniform(0, _LEASE_SECONDS))

    def _freeze_redis(self) -> None:
        with self._cluster.letsdj.faults.provider_divided(), frozen(self._cluster.child("redis")):
            time.sleep(_PAST_LEASE_SECONDS)

    def _damage_redis(self) -> None:
        """As a power cut may."""
        with self._losing_redis_data(), self._without_redis():
            for journal in self._cluster.redis_folder.glob("appendonlydir/*.incr.aof"):
                with journal.open("ab") as file:
                    file.write(bytes(4096))

    @contextmanager
    def _without_redis(self) -> Iterator[None]:
        self._cluster.ended["redis"] += 1
        with frozen(self._cluster.up):
            self._cluster.child("redis").kill()
            wait_until(lambda: not self._cluster.redis_answers(), "Redis to end")
            yield
        wait_until(self._cluster.redis_answers, "Redis to start")

    def _flush_redis(self) -> None:
        with self._losing_redis_data():
            self._cluster.redis.flushall()

    def _losing_redis_data(self) -> AbstractContextManager[None]:
        # An outcome that was stored and not yet sent is lost, and its job is silent until it is handed out again.
        return self._cluster.letsdj.faults.excused(self._cluster.letsdj.quiet_seconds)

    def _unmount(self) -> None:
        data = self._cluster.data_dir
        away = data.rename(data.with_name("away"))
        data.mkdir()
        time.sleep(_UNWELL_SECONDS)
        # This fails if anything was written under the missing mount.
        away.replace(data)

    def _hang_files(self) -> None:
        def hang() -> bool:
            with suppress(BlockingIOError), hanging(self._cluster.pair):
                time.sleep(_HANG_SECONDS)
                return True
            return False

        wait_until(hang, "a moment when no file is open")

    def _change_files(self) -> None:
        """The newest in the library, which guests may be asking for just now."""
        home = self._cluster
        files = [it for song, it in list(home.letsdj.tracks.items()) if song.startswith("file.")]
        for track in [it for it in files if it["title"] not in home.changed][-_CHANGED_AT_ONCE:]:
            home.change_file(track)
        home.run("collection", "scan").check_returncode()


def _ending(strike: Callable[..., None], *arguments: object) -> Fault:
    return Fault(partial(strike, *arguments), ends_a_role=True)


def _lasting(
    fault: Callable[[], AbstractContextManager[None]], seconds: float = _UNWELL_SECONDS, fails_with: str | None = None
) -> Fault:
    def strike() -> None:
        with fault():
            time.sleep(seconds)

    return Fault(strike, fails_with)
