"""Finds names that were meant as settings, and are none."""

from collections.abc import Iterator
from difflib import get_close_matches

import structlog

from roadie.settings import env_file
from roadie.settings.env_file import PREFIX
from roadie.settings.groups import Group

log = structlog.get_logger()

_LIKENESS = 0.8
# Without the prefix, a name may be another program's, so it must be a closer match.
_LIKENESS_WITHOUT_PREFIX = 0.9


def misspelt_names() -> Iterator[tuple[str, str | None]]:
    """Each with the setting that it resembles, if any."""
    lines, known = env_file.read(), _names_in(Group)
    endings = [name.removeprefix(PREFIX) for name in known]
    for name in sorted(env_file.given(lines).keys() - known):
        if name.startswith(PREFIX):
            alike = get_close_matches(name.removeprefix(PREFIX), endings, 1, _LIKENESS)
            yield name, PREFIX + alike[0] if alike else None
        elif name in lines and name in endings:
            yield name, PREFIX + name
        elif name in lines and (alike := get_close_matches(name, known, 1, _LIKENESS_WITHOUT_PREFIX)):
            yield name, alike[0]


def warn_of_misspelt_names() -> None:
    for name, meant in misspelt_names():
        log.warning(f"{name} is not a setting, so it is ignored." + (f" Did you mean {meant}?" if meant else ""))


def _names_in(group: type[Group]) -> set[str]:
    return {PREFIX + field.upper() for field in group.model_fields}.union(*map(_names_in, group.__subclasses__()))
