"""Loads yt-dlp's plugins as its command line does. As a library, it would ignore --plugin-dirs."""

import io
import os
import re
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cache

from yt_dlp import plugins
from yt_dlp.globals import plugin_dirs


@dataclass(frozen=True)
class Plugins:
    loaded: tuple[str, ...]
    problems: tuple[str, ...]


@cache  # A PO-token provider can't register twice.
def load_plugins(*folders: str) -> Plugins:
    """Raises ValueError for a missing folder."""
    plugin_dirs.value = list(map(os.path.expanduser, folders))
    # yt-dlp tells only its stderr of a plugin that fails.
    with redirect_stderr(complaints := io.StringIO()):
        plugins.load_all_plugins()
    failed = dict(_failures(complaints.getvalue()))
    found = [name.rpartition(".")[2] for _, name, _ in plugins.iter_modules("extractor")]
    problems = [f"The plugin {name} failed to load: {reason}" for name, reason in failed.items()]
    if not found and set(folders) - {"default"}:
        problems.append("No plugin was found in --plugin-dirs.")
    return Plugins(tuple(name for name in found if name not in failed), tuple(problems))


def _failures(complaints: str) -> list[tuple[str, str]]:
    _, *parts = re.split(r"Error while importing module '[\w.]*?(\w+)'\n", complaints)
    return [(name, trace.strip().splitlines()[-1]) for name, trace in zip(parts[::2], parts[1::2], strict=True)]
