"""Checks this machine's settings."""

import difflib
import os
import stat
from collections.abc import Collection, Iterator

from dotenv import dotenv_values

from roadie.checkups import Finding
from roadie.settings import (
    ENV_FILE,
    PREFIX,
    ForumSwitch,
    Group,
    LetsDjSettings,
    LogSettings,
    MachineSettings,
    PollerSettings,
    ServerSettings,
    SettingsError,
    StorageSettings,
    Timings,
    WorkerSettings,
    load,
    reading_env_file,
)

_LIKENESS = 0.8


def check_settings() -> Iterator[Finding]:
    with reading_env_file():
        values = {**dotenv_values(ENV_FILE, encoding="utf-8-sig"), **os.environ}
    given = {name.upper() for name, value in values.items() if value and name.upper().startswith(PREFIX)}
    findings = [*judge_names(given, _names_in(Group)), *_check_values(given), *_check_env_file()]
    yield from findings or [Finding("ok", "The settings are valid.")]


def judge_names(given: Collection[str], known: Collection[str]) -> Iterator[Finding]:
    endings = [name.removeprefix(PREFIX) for name in known]
    for name in sorted(set(given) - set(known)):
        if alike := difflib.get_close_matches(name.removeprefix(PREFIX), endings, 1, _LIKENESS):
            yield Finding("fail", f"{name} is not a setting, so it is ignored.", f"Did you mean {PREFIX}{alike[0]}?")
        else:
            yield Finding("warn", f"{name} is not a setting.", "Remove it, unless another program reads it.")


def _names_in(group: type[Group]) -> set[str]:
    return {PREFIX + field.upper() for field in group.model_fields}.union(*map(_names_in, group.__subclasses__()))


def _check_values(given: Collection[str]) -> Iterator[Finding]:
    groups: list[type[Group]] = [LogSettings, MachineSettings, LetsDjSettings, WorkerSettings, ForumSwitch, Timings]
    # A machine that joins others over Redis needs only the settings of the roles that it runs.
    optional: dict[str, type[Group]] = {
        "DATA_DIR": StorageSettings,
        "BASE_URL": PollerSettings,
        "MEDIA_TOKEN": ServerSettings,
    }
    groups += [group for name, group in optional.items() if PREFIX + name in given or "ROADIE_REDIS_URL" not in given]
    problems: list[str] = []
    for group in groups:
        try:
            load(group)
        except SettingsError as error:
            problems += str(error).split("; ")
    yield from (Finding("fail", problem) for problem in dict.fromkeys(problems))


def _check_env_file() -> Iterator[Finding]:
    if ENV_FILE.is_file() and ENV_FILE.stat().st_mode & stat.S_IROTH:
        yield Finding("fail", f"Every user of this machine can read {ENV_FILE}.", f"Run `chmod 600 {ENV_FILE}`.")
