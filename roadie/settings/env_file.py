"""The one reader and writer of `.env`. It may hold secrets, so an error names a line and never shows it."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dotenv import set_key
from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables

from roadie.base import Trouble

ENV_FILE = Path(".env")
PREFIX = "ROADIE_"

_NAME = re.compile(r"\w[\w.-]*")
_SWALLOWED_SETTING = re.compile(rf"\n\s*(export\s+)?{PREFIX}\w+\s*=", re.IGNORECASE)
_CURLY_QUOTES = re.compile("[“”„‘’‚].*[“”‘’]")


class SettingsError(Trouble):
    """One line that names the setting to fix."""


@dataclass(frozen=True)
class Line:
    number: int
    typed: str
    """All that follows the `=`, with its quotes and comment."""
    value: str
    variables: Mapping[str, bool]
    """Each `${NAME}` that was replaced, and whether there was a value for it."""

    def doubt(self, *, is_secret: bool, has_spaces: bool) -> str | None:
        """Why the value may not be what its owner meant, for a setting of this kind."""
        typed = self.typed.lstrip()
        if _CURLY_QUOTES.fullmatch(self.value):
            return "has curly quotes: type straight ones"
        if typed.startswith("'"):
            return None
        if is_secret and self.variables:
            return "has a ${…} that could be a variable: write the secret itself, in single quotes"
        if not all(self.variables.values()):
            return "has a ${…} that is not set: write its value, or put single quotes around all of it"
        # In a password any # may be meant. In other text, "# note" is a comment, but "Karaoke #2" could be a name.
        if has_spaces and not typed.startswith('"') and re.search(r"\s#" if is_secret else r"\s#\S", self.typed):
            return "has a # that could start a comment: put the value in single quotes"
        return None


def read() -> dict[str, Line]:
    """By name in capitals. Of two lines for one name, the later wins."""
    lines: dict[str, Line] = {}
    known = dict(os.environ)
    for number, name, typed, value in _assignments():
        variables = {}
        if not typed.lstrip().startswith("'"):
            parts = list(parse_variables(value))
            variables = {
                it.name: it.name in known or it.default is not None for it in parts if isinstance(it, Variable)
            }
            value = "".join(part.resolve(known) for part in parts)
        known[name] = value
        lines[name.upper()] = Line(number, typed, value, variables)
    return lines


def given(lines: Mapping[str, Line]) -> dict[str, str]:
    """The file's values under the environment's, by name in capitals. An empty one counts as unset."""
    saved = [(name, line.value) for name, line in lines.items()]
    return {name.upper(): value for name, value in (*saved, *os.environ.items()) if value}


def has_comment(comment: str) -> bool:
    return f"# {comment}" in _text().splitlines()


def save(values: Mapping[str, str], comment: str) -> None:
    """Keeps the other lines, and makes the file private."""
    try:
        ENV_FILE.touch(0o600)
        ENV_FILE.chmod(0o600)
        for name, value in values.items():
            set_key(ENV_FILE, name, value, quote_mode="auto", follow_symlinks=True)
        if not has_comment(comment):
            with ENV_FILE.open("a", encoding="utf-8") as file:
                file.write(f"\n# {comment}\n")
    except OSError as error:
        raise SettingsError(f"{ENV_FILE.absolute()} can't be written: {error.strerror}") from None


def _assignments() -> Iterator[tuple[int, str, str, str]]:
    for name, value, original, is_broken in parse_stream(io.StringIO(_text())):
        if name is None and not is_broken:
            continue
        # dotenv counts from the blank lines before it.
        number = original.line + original.string.removesuffix(original.string.lstrip()).count("\n")
        if name is None or value is None or not _NAME.fullmatch(name) or _SWALLOWED_SETTING.search(value):
            raise SettingsError(
                f"line {number} of {ENV_FILE} can't be read: write NAME=value with any quotes in pairs, "
                "or start it with # to make it a comment"
            )
        yield number, name, original.string.partition("=")[2], value


def _text() -> str:
    try:
        return ENV_FILE.read_text("utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # Some call their virtual environment .env.
        return ""
    except UnicodeError:
        raise SettingsError(f"{ENV_FILE} is not UTF-8 text: save it again as UTF-8") from None
    except OSError as error:
        raise SettingsError(f"{ENV_FILE} can't be read: {error.strerror}") from None
