"""`--help` is a part of the manual."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from roadie.cli import app


def commands_below(command, path=()):
    yield " ".join(path), command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands_below(subcommand, (*path, name))


COMMANDS = dict(commands_below(get_command(app)))


def help_of(name):
    result = CliRunner().invoke(app, [*name.split(), "--help"], terminal_width=78)
    assert result.exit_code == 0
    return result.output


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_no_python_type(name):
    assert re.findall(r"<[^>]*>", help_of(name)) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_no_summary_is_cut_off(name):
    summaries = help_of(name).partition("Commands:")[2].splitlines()
    assert [line for line in summaries if line.endswith("...")] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_text_says_what_each_hidden_argument_is(name):
    command = COMMANDS[name]
    hidden = [it.metavar for it in command.params if it.param_type_name == "argument" and it.hidden]
    assert [word for word in hidden if word not in command.help] == []
