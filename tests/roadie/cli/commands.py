"""The owner's commands as processes, for tests of their pipes, signals and exit codes."""

import subprocess

from sandbox.installation import ROADIE


def start(installation, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(
        [*ROADIE, *arguments], cwd=installation.folder, env=installation.environment, text=True, **pipes
    )


def run(installation, *arguments, typed=""):
    with start(installation, *arguments) as process:
        try:
            out, err = process.communicate(typed, timeout=90)
        finally:
            process.kill()
    assert "Traceback" not in err
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)
