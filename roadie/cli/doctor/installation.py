"""Checks of what Roadie runs on: this machine's settings, Redis, and each worker."""

import secrets
import stat
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from redis import Redis

from roadie.base.files import write_atomically
from roadie.base.waiting import wait_for
from roadie.library.storage import Storage
from roadie.monitoring.troubles import Finding
from roadie.monitoring.workers import CHECK_IN_SECONDS, Answer, Checkup, Checkups
from roadie.settings import env_file, groups
from roadie.settings.env_file import ENV_FILE, PREFIX
from roadie.settings.groups import Group, SettingsError, load
from roadie.settings.types import SHORTEST_PASSWORD

_NO_ANSWER = Finding("fail", "It didn't answer in time.", "Read its log, and check that its mount isn't hanging.")


def check_settings() -> list[Finding]:
    given = env_file.given(env_file.read())
    findings = [*_check_names(), *_check_values(given)]
    if ENV_FILE.is_file() and ENV_FILE.stat().st_mode & stat.S_IROTH:
        text = f"Every user of this machine can read {ENV_FILE}."
        findings.append(Finding("fail", text, f"Run `chmod 600 {ENV_FILE}`."))
    if 0 < len(given.get("ROADIE_CONSOLE_PASSWORD", "")) < SHORTEST_PASSWORD:
        text = f"ROADIE_CONSOLE_PASSWORD has fewer than {SHORTEST_PASSWORD} characters, so a stranger may guess it."
        findings.append(Finding("warn", text, f"Put a longer one in {ENV_FILE}, and restart Roadie."))
    return findings or [Finding("ok", "The settings are valid.")]


def _check_names() -> Iterator[Finding]:
    for name, meant in groups.misspelt_names():
        if meant and name.startswith(PREFIX):
            yield Finding("fail", f"{name} is not a setting, so it is ignored.", f"Did you mean {meant}?")
        else:
            remedy = f"Did you mean {meant}?" if meant else "Remove it, unless another program reads it."
            yield Finding("warn", f"{name} is not a setting.", remedy)


def _check_values(given: Collection[str]) -> Iterator[Finding]:
    needed: list[type[Group]] = [groups.LogSettings, groups.MachineSettings, groups.LetsDjSettings]
    needed += [groups.WorkerSettings, groups.ForumSwitch, groups.Timings]
    # A machine that joins others over Redis needs only the settings of the roles that it runs.
    optional: dict[str, type[Group]] = {
        "DATA_DIR": groups.StorageSettings,
        "BASE_URL": groups.PollerSettings,
        "TUNNEL": groups.PollerSettings,
        "MEDIA_TOKEN": groups.ServerSettings,
    }
    needed += [group for name, group in optional.items() if PREFIX + name in given or "ROADIE_REDIS_URL" not in given]
    problems: list[str] = []
    for group in needed:
        try:
            load(group)
        except SettingsError as error:
            problems += str(error).split("; ")
    yield from (Finding("fail", problem) for problem in dict.fromkeys(problems))


def check_redis(redis: Redis) -> list[Finding]:
    # INFO, because hosted servers often turn CONFIG off.
    return list(judge_redis(redis.info())) or [Finding("ok", "Redis answers, keeps its data and evicts nothing.")]


def judge_redis(info: Mapping[str, Any]) -> Iterator[Finding]:
    if not info.get("aof_enabled"):
        text = "Redis keeps no append-only file, so a restart would lose the latest jobs."
        yield Finding("fail", text, "Set `appendonly yes` in its configuration.")
    elif info.get("aof_last_write_status") == "err":
        yield Finding("fail", "Redis can't write its append-only file.", "Free some space on its disk.")
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        text = f"Redis's eviction policy is {policy}, so it may drop jobs when its memory is full."
        yield Finding("fail", text, "Set `maxmemory-policy noeviction` in its configuration.")


def ask_workers(
    checkups: Checkups, names: Sequence[str], storage: Storage | None, *, youtube: bool, lease_seconds: float
) -> Iterator[tuple[str, Answer]]:
    """They all work on it at once."""
    checkup_id = secrets.token_hex(8)
    nonce = storage.root / f".checkup-{checkup_id}" if storage else None
    checkup = Checkup(checkup_id, nonce.name if nonce else None, youtube, lease_seconds)
    with ExitStack() as afterwards:
        if nonce:
            write_atomically(nonce, checkup_id.encode())
            afterwards.callback(nonce.unlink, missing_ok=True)
        checkups.ask(checkup, names)
        afterwards.callback(checkups.withdraw, checkup, names)
        give_up_at = time.monotonic() + checkup.seconds + 2 * CHECK_IN_SECONDS
        for name in names:
            answer = wait_for(partial(checkups.answer_of, checkup, name), give_up_at - time.monotonic())
            yield name, answer or Answer((_NO_ANSWER,))
