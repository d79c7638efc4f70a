import re
import shutil
import sys
from pathlib import Path

from tests.deploy.programs import DEPLOY, run
from tests.support import CHECKOUT

UNITS = DEPLOY / "systemd"


def test_systemd_finds_nothing_wrong(processes, tmp_path):
    folder = shutil.copytree(UNITS, tmp_path / "units")
    for unit in folder.glob("*.service"):
        unit.write_text(unit.read_text().replace("/opt/roadie/bin", str(Path(sys.executable).parent)))
    names = [str(unit).replace("@.", "@fetch.") for unit in folder.iterdir() if unit.is_file()]

    result = run("systemd-analyze", "verify", *names)

    # A misspelt key is only a warning. Those about the machine's own units are not ours.
    assert "roadie" not in result.stdout + result.stderr


def test_the_units_run_the_procfiles_roles_and_never_init():
    commands = set()
    for unit in UNITS.rglob("*.*"):
        for command in re.findall(r"^Exec\w+=/opt/roadie/bin/(.*)", unit.read_text() if unit.is_file() else "", re.M):
            commands |= {command.replace("%i", kind) for kind in ("fetch", "search", "preview")}

    assert commands == {"roadie upgrade", *re.findall(r": (.*)", (CHECKOUT / "Procfile").read_text())}
