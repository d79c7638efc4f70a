"""`roadie library verify`."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import typer
from redis import RedisError
from rich.console import Console
from rich.progress import track as with_progress

from roadie.base.text import counted
from roadie.cli.terminal import fail, say, warn
from roadie.library.verify import Damage, find_damage
from roadie.services import Services

# A party may be playing from the same disk.
_PROBES_AT_ONCE = 2


def verify_songs(services: Services) -> None:
    if not shutil.which("ffprobe"):
        fail("ffprobe is not installed here. Install ffmpeg, or run this on a worker's machine.")
    storage, indexed = services.storage, _indexed_ids(services)
    external_ids = sorted({*services.library.ids(), *services.library.described_ids()})
    console = Console(stderr=True)
    with ThreadPoolExecutor(_PROBES_AT_ONCE) as pool:
        checks = pool.map(partial(find_damage, services.library), external_ids)
        shown = with_progress(
            checks, "Verifying", len(external_ids), console=console, transient=True, disable=not console.is_terminal
        )
        damages = [damage for damage in shown if damage]
    storage.require_mounted()  # Or every song would look lost.
    lost = sorted(indexed.difference(external_ids))
    damages += [Damage(external_id, "it is still listed, but has no files") for external_id in lost]
    for damage in damages:
        say(f"{damage.external_id}: {damage.problem}")
        say(f"  Repair: {damage.repair}")
    say(f"Checked {counted(len(external_ids) + len(lost), 'song')}: {len(damages) or 'none'} damaged.")
    if damages:
        say("To drop damaged songs instead, name them all in one `roadie library remove`.")
        raise typer.Exit(1)


def _indexed_ids(services: Services) -> set[str]:
    try:
        return services.index.ids()
    except RedisError:
        warn("Redis is not answering, so songs that have lost both their files can't be found.")
        return set()
