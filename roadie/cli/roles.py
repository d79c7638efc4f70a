"""Commands that start roles. Roles are other packages, so each runs in a process of its own."""

import socket
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import structlog
import typer

from roadie.host import private_redis, voice_model
from roadie.host.processes import become, command
from roadie.host.role import running_as, stop_on_signals
from roadie.host.supervisor import FORKS, Supervisor
from roadie.model.purposes import NEEDED_POOLS, Pool
from roadie.settings import groups
from roadie.settings.groups import load

log = structlog.get_logger()

_SHARED = (groups.LetsDjSettings, groups.StorageSettings)
_SHARED_CODE = ("workers.celery", "celery.apps.worker", "celery.app.trace", "kombu.transport.redis")


def demo(
    check: Annotated[bool, typer.Option("--check", help="Play a scripted party, and exit 0 if it went right.")] = False,
    youtube: Annotated[bool, typer.Option("--youtube", help="Use the real YouTube.")] = False,
    port: Annotated[int | None, typer.Option(metavar="NUMBER", help="The port for the party page.")] = None,
) -> None:
    """Try Roadie without a lets.dj account. It runs in a temporary folder, with imitations of lets.dj and YouTube."""
    flags = ["--check"] * check + ["--youtube"] * youtube + ([] if port is None else ["--port", str(port)])
    become(command("sandbox.demo", *flags))


def up() -> None:
    """Run all of Roadie on this machine. That includes any tunnel, and Redis unless ROADIE_REDIS_URL is set."""
    with running_as("up"):
        for name, meant in groups.misspelt_names():
            log.warning(f"{name} is not a setting, so it is ignored." + (f" Did you mean {meant}?" if meant else ""))
        for group in (*_SHARED, groups.PollerSettings, groups.ServerSettings, groups.WorkerSettings, groups.Timings):
            load(group)
        machine, pools = load(groups.MachineSettings), Pool if voice_model.find() else NEEDED_POOLS
        supervisor = _supervisor()
        if not machine.redis_url:
            private_redis.find_program()  # Or the other roles' complaints would bury the cause.
            private_redis.require_free(machine)
            supervisor.start("redis", "roadie", "redis", stops_last=True)
            private_redis.wait_until_listening(machine)
        if load(groups.TunnelSwitch).tunnel:
            supervisor.start("tunnel", "roadie.host.tunnel.keeper")
        supervisor.start("poller", "poller", "--stay-awake")
        supervisor.start("serve", "mediaserver")
        _start_pools(supervisor, pools)
        if load(groups.ForumSwitch).forum_url:
            supervisor.start("forum", "poller.forum", essential=False)
        # Not a thread, which could hold a lock just as a role is forked anew.
        supervisor.start("readiness", "roadie.cli.readiness", essential=False, once=True)
        sys.exit(supervisor.run())


def poller() -> None:
    """Run the poller, which collects jobs from lets.dj. It also works through your lists and serves the metrics."""
    become(command("poller"))


def worker(pools: Annotated[list[Pool], typer.Argument(metavar="KIND", hidden=True)]) -> None:
    """Run workers, which carry out the jobs. It starts one for each KIND that you name: fetch, search, preview
    or voice."""
    if len(set(pools)) == 1:
        become(command("workers", pools[0]))
    with running_as("worker"):
        for group in (*_SHARED, groups.WorkerSettings, groups.MachineSettings, groups.Timings):
            load(group)
        supervisor = _supervisor()
        _start_pools(supervisor, dict.fromkeys(pools))
        sys.exit(supervisor.run())


def serve() -> None:
    """Run the media server, which plays songs to browsers. It also serves the console."""
    become(command("mediaserver"))


def forum(
    backfill: Annotated[bool, typer.Option("--backfill", help="Read the forum's older posts first.")] = False,
    from_id: Annotated[
        int, typer.Option("--from", metavar="ID", min=1, help="Read older posts, starting at this post id.")
    ] = 1,
) -> None:
    """Take song requests from a Discourse forum. It does nothing if ROADIE_FORUM_URL is not set."""
    become(command("poller.forum", *([str(from_id)] if backfill or from_id > 1 else [])))


def tunnel() -> None:
    """Run the tunnel, which gives the media server a public address. It does nothing if ROADIE_TUNNEL is not set."""
    become(command("roadie.host.tunnel.keeper"))


def redis() -> None:
    """Run Roadie's own Redis, for roles that you start one by one. It does nothing if ROADIE_REDIS_URL is set."""
    with running_as("redis"):
        machine = load(groups.MachineSettings)
        if not machine.redis_url:
            become(private_redis.claim(machine))
        # Exiting would make a Procfile's runner stop every other role.
        stop_on_signals().wait()


def _start_pools(supervisor: Supervisor, pools: Iterable[Pool]) -> None:
    parent = []
    if FORKS:
        # They stay open here, so that either side can be started again.
        theirs, ours = (str(end.detach()) for end in socket.socketpair(type=socket.SOCK_DGRAM))
        supervisor.start("runners", "workers.runner.parent", theirs, str(load(groups.MachineSettings).state_dir))
        parent = [ours]
    for pool in pools:
        supervisor.start(pool, "workers", pool, *parent, essential=pool in NEEDED_POOLS)


def _supervisor() -> Supervisor:
    # Loaded before the roles are forked, so that they share it; and only here, so that other commands start quickly.
    for module in _SHARED_CODE if FORKS else ():
        import_module(module)
    return Supervisor()
