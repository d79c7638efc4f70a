"""Checks that Redis will keep the board."""

from collections.abc import Iterator, Mapping
from typing import Any

from redis import Redis

from roadie.monitoring.troubles import Finding


def check_redis(redis: Redis) -> Iterator[Finding]:
    # INFO, because hosted servers often turn CONFIG off.
    yield from list(judge_redis(redis.info())) or [Finding("ok", "Redis answers, keeps its data and evicts nothing.")]


def judge_redis(info: Mapping[str, Any]) -> Iterator[Finding]:
    if not info.get("aof_enabled"):
        text = "Redis keeps no append-only file, so a restart would lose the latest jobs."
        yield Finding("fail", text, "Set `appendonly yes` in its configuration.")
    elif info.get("aof_last_write_status") == "err":
        yield Finding("fail", "Redis can't write its append-only file.", "Free some space on its disk.")
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        text = f"Redis's eviction policy is {policy}, so it may drop jobs when its memory is full."
        yield Finding("fail", text, "Set `maxmemory-policy noeviction` in its configuration.")
