import os

import pytest
from typer.testing import CliRunner

from roadie.cli import app


@pytest.fixture
def roadie(monkeypatch, tmp_path):
    """`roadie(cluster, "status", ROADIE_X="…")` runs a command in this process, which spares Python's start."""
    monkeypatch.chdir(tmp_path)
    # The commands would leave the log writing to a stream that the runner has closed.
    monkeypatch.setattr("roadie.base.logs.configure", lambda *_, **__: None)

    def run(installation, *arguments, **variables):
        environment = dict.fromkeys(os.environ) | installation.environment | {"COLUMNS": "200"} | variables
        return CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)

    return run
