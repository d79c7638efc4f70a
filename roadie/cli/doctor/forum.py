"""Checks that the forum accepts our key."""

import subprocess

from roadie.host.role import command
from roadie.monitoring.troubles import Finding

_ANSWER_SECONDS = 90


def check_forum_access() -> Finding:
    """The forum's client belongs to the poller's package, so it is asked as a process."""
    try:
        result = subprocess.run(
            command("poller.forum", "--check"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_ANSWER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Finding("fail", "The forum didn't answer in time.", "Check ROADIE_FORUM_URL, and the connection.")
    line = (result.stdout.strip() or result.stderr.strip()).rpartition("\n")[2].removeprefix("roadie: ")
    return Finding("fail" if result.returncode else "ok", line)
