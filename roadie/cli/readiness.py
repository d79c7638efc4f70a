"""The lines that end the start of `roadie up`. It runs beside the roles, until they are ready."""

import time
from contextlib import suppress

import structlog
from redis import RedisError

from roadie.base.text import printable
from roadie.base.waiting import Due, on_the_clock
from roadie.host.role import running_as
from roadie.letsdj.announcement import ANNOUNCED
from roadie.monitoring.checks import Topic
from roadie.monitoring.playback import PLAYBACK
from roadie.monitoring.troubles import Finding
from roadie.services import Services
from roadie.settings.groups import LogSettings, ServerSettings, load
from roadie.settings.types import local_url

log = structlog.get_logger()

# Until then, a failed check may only be a role that is still starting.
_PATIENCE_SECONDS = 20
# A lost song stops no party.
_TOPICS = [topic for topic in Topic if topic is not Topic.LIBRARY]


def closing_lines(troubles: list[Finding], address: str | None, server: ServerSettings) -> list[str]:
    """`troubles` come gravest first, and only one is named."""
    failures = [it for it in troubles if it.verdict == "fail"]
    if failures or not address:
        # The public address may be the very thing that is broken.
        verdict, address = "Roadie is not ready.", local_url(server.bind)
    else:
        verdict = f"Roadie is ready for a party, at {address}"
    console = f"{address}/console" if server.console_password else "off; ROADIE_CONSOLE_PASSWORD turns it on"
    return [verdict, f"Console: {console}", *(f"To fix:  {it}" for it in (failures or troubles)[:1])]


def main() -> None:
    services, server = Services(), load(ServerSettings)
    must_speak = Due(_PATIENCE_SECONDS)
    told: set[str] = set()
    while True:
        is_tried, address = False, None
        with suppress(RedisError):
            is_tried = PLAYBACK.read(services.redis) is not None
        troubles = services.checks.troubles(*_TOPICS)
        with suppress(RedisError):
            if announced := ANNOUNCED.read(services.redis):
                address = str(announced["baseUrl"])
        is_ready = address and all(it.verdict != "fail" for it in troubles)
        lines = closing_lines(troubles, address, server)
        # Again for another remedy: the first may have been followed, or have hidden the real cause.
        remedy = next((it.fix for it in troubles if it.verdict == "fail"), "")
        if (is_ready and is_tried) or (not is_ready and must_speak and remedy not in told):
            _say(lines)
            told.add(remedy)
        if is_ready and is_tried:
            return
        time.sleep(on_the_clock(1))


def _say(lines: list[str]) -> None:
    if load(LogSettings).log_format == "json":
        log.info("; ".join(lines))
    else:
        print("".join(f"\n  {printable(line)}" for line in (*lines, "Ctrl-C stops it.")) + "\n", flush=True)


if __name__ == "__main__":
    with running_as("up"):
        main()
