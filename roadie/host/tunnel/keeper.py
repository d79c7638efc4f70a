"""`roadie tunnel`. It keeps the program running, and publishes its address once the media server answers there."""

import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPException

import structlog
from redis import Redis, RedisError

from roadie.base.connection import connect
from roadie.base.logs import redact
from roadie.base.waiting import Due, backoff, on_the_clock
from roadie.host.guest import CantAsk, NotInDns, connect_as_guest
from roadie.host.processes import tethered
from roadie.host.role import running_as, stop_on_signals
from roadie.host.tunnel import AWAITING_DNS, TUNNEL, TunnelState
from roadie.host.tunnel.programs import CHECK_CONNECTION, PROGRAMS, Cloudflare, Down, Program
from roadie.settings.groups import MachineSettings, ServerSettings, TunnelSwitch, load
from roadie.settings.types import local_url

log = structlog.get_logger()

# In seconds.
_BETWEEN_LOOKS_WHEN_OPEN = 5
_LONGEST_BACKOFF = 30
_BETWEEN_ASKS = 5
_LONGEST_WAIT_FOR_DNS = 240
_BEFORE_RESTART = 60  # Cloudflare forgets the tunnel of a laptop that slept, and cloudflared retries it for ever.

# Tailscale gets its certificate during the first request.
_ANSWER_SECONDS = 20
_LINES_KEPT = 30


class Keeper:
    def __init__(self, program: Program, origin: str, redis: Redis) -> None:
        self._program = program
        self._origin = origin
        self._redis = redis
        self._second = on_the_clock(1)
        self._failures = 0
        self._wait_for_dns = program.seconds_until_in_dns
        self._awaited, self._may_ask = "", Due()
        self._has_missed_a_name = False
        self._state = TunnelState(trouble="The tunnel has not connected yet.", remedy=CHECK_CONNECTION)

    def run(self, stop: threading.Event) -> None:
        self._publish(self._state)
        while not stop.is_set():
            try:
                self._run_program(stop)
            except Down as down:
                self._report(down)
                self._failures += 1
                stop.wait(backoff(self._failures, first=self._second, longest=_LONGEST_BACKOFF * self._second))
        self._publish(None)

    def _run_program(self, stop: threading.Event) -> None:
        with _running(self._program.command(self._origin)) as (has_ended, output):
            connected_at, pause = time.monotonic(), self._second
            while not stop.wait(pause):
                if has_ended():
                    raise self._program.why_it_ended(output())
                try:
                    if address := self._program.address(output()):
                        connected_at = time.monotonic()
                        self._open(address)
                    elif self._state.trouble:
                        self._publish(self._state)
                    else:
                        raise Down("The tunnel has lost its connection.", CHECK_CONNECTION)
                except Down as down:
                    self._report(down)
                except NotInDns as missing:
                    self._report(Down(str(missing), missing.remedy))
                    if isinstance(self._program, Cloudflare):
                        # The resolver will remember that, so a new name is quicker.
                        self._wait_for_dns = min(2 * self._wait_for_dns, _LONGEST_WAIT_FOR_DNS)
                        self._has_missed_a_name = True
                        return
                if time.monotonic() - connected_at > _BEFORE_RESTART * self._second:
                    return
                pause = self._second * (1 if self._state.trouble else _BETWEEN_LOOKS_WHEN_OPEN)

    def _open(self, address: str) -> None:
        if address != self._awaited:
            self._awaited, self._may_ask = address, Due(self._wait_for_dns)
            if not self._has_missed_a_name:  # After that, waiting is a trouble that the owner should hear of.
                self._state = TunnelState(address=self._state.address, trouble=AWAITING_DNS, remedy="Wait a minute.")
        if address != self._state.address:
            if not self._may_ask:
                self._publish(self._state)
                return
            self._may_ask.put_off(_BETWEEN_ASKS)
            _require_answer(address)
        if self._state.trouble:
            log.info("the tunnel is open", address=address)
        self._failures, self._has_missed_a_name = 0, False
        self._publish(TunnelState(address=address))

    def _report(self, down: Down) -> None:
        if str(down) != self._state.trouble:
            log.warning(str(down), remedy=down.remedy, detail=down.detail)
        detail = redact(down.detail)
        self._publish(TunnelState(address=self._state.address, trouble=str(down), remedy=down.remedy, detail=detail))

    def _publish(self, state: TunnelState | None) -> None:
        self._state = state or self._state
        # Songs go on playing through the tunnel while Redis is away.
        with suppress(RedisError):
            TUNNEL.write(self._redis, state)


@contextmanager
def _running(command: list[str]) -> Iterator[tuple[Callable[[], bool], Callable[[], str]]]:
    """Gives whether the program has ended, and its last lines. They aren't logged, as they hold guests' requests."""
    lines: deque[str] = deque(maxlen=_LINES_KEPT)

    def read() -> None:
        assert process.stdout
        with process.stdout:
            for line in process.stdout:
                lines.append(line)

    with ExitStack() as running:
        try:
            process = running.enter_context(tethered(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
        except OSError as error:
            raise Down(f"{command[0]} can't be run.", "Install it again.", str(error.strerror)) from None
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        yield (lambda: not reader.is_alive()), (lambda: "".join(lines.copy()))


def _require_answer(address: str) -> None:
    try:
        with closing(connect_as_guest(address, _ANSWER_SECONDS)) as connection:
            connection.request("GET", "/healthz", headers={"User-Agent": "Roadie"})
            response = connection.getresponse()
        # The media server sends this header even with an error, unlike a tunnel's own error page.
        if response.getheader("Access-Control-Allow-Origin"):
            return
        detail = f"status {response.status}"
    except CantAsk as trouble:
        log.warning("the tunnel's address is published untried", reason=str(trouble))
        return
    except (OSError, HTTPException) as error:
        detail = type(error).__name__
    fix = "A new address can take some minutes. After that, check that `roadie serve` runs at ROADIE_BIND."
    raise Down(f"The tunnel is connected, but {address} doesn't answer yet.", fix, detail)


def main() -> None:
    stop = stop_on_signals()
    if name := load(TunnelSwitch).tunnel:
        redis = connect(load(MachineSettings).redis_address)
        Keeper(PROGRAMS[name](), local_url(load(ServerSettings).bind), redis).run(stop)
    else:
        log.info("Idle, since ROADIE_TUNNEL is not set")
        stop.wait()  # Exiting would make a Procfile's runner stop every other role.


if __name__ == "__main__":
    with running_as("tunnel"):
        main()
