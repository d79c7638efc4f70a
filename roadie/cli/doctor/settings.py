"""Checks this machine's settings."""

import stat
from collections.abc import Collection, Iterator

from roadie.monitoring.troubles import Finding
from roadie.settings import env_file
from roadie.settings.env_file import ENV_FILE, PREFIX
from roadie.settings.groups import (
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
)
from roadie.settings.names import misspelt_names
from roadie.settings.types import SHORTEST_PASSWORD


def check_settings() -> Iterator[Finding]:
    given = env_file.given(env_file.read())
    findings = [*_check_names(), *_check_values(given), *_check_env_file()]
    if 0 < len(given.get("ROADIE_CONSOLE_PASSWORD", "")) < SHORTEST_PASSWORD:
        text = f"ROADIE_CONSOLE_PASSWORD has fewer than {SHORTEST_PASSWORD} characters, so a stranger may guess it."
        findings.append(Finding("warn", text, f"Put a longer one in {ENV_FILE}, and restart Roadie."))
    yield from findings or [Finding("ok", "The settings are valid.")]


def _check_names() -> Iterator[Finding]:
    for name, meant in misspelt_names():
        if meant and name.startswith(PREFIX):
            yield Finding("fail", f"{name} is not a setting, so it is ignored.", f"Did you mean {meant}?")
        else:
            remedy = f"Did you mean {meant}?" if meant else "Remove it, unless another program reads it."
            yield Finding("warn", f"{name} is not a setting.", remedy)


def _check_values(given: Collection[str]) -> Iterator[Finding]:
    groups: list[type[Group]] = [LogSettings, MachineSettings, LetsDjSettings, WorkerSettings, ForumSwitch, Timings]
    # A machine that joins others over Redis needs only the settings of the roles that it runs.
    optional: dict[str, type[Group]] = {
        "DATA_DIR": StorageSettings,
        "BASE_URL": PollerSettings,
        "TUNNEL": PollerSettings,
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
