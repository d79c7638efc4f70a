"""What an idle cluster should no longer have: processes, files and Redis keys."""

from contextlib import suppress
from pathlib import Path

import psutil

from sandbox.cluster import Cluster

BOUNDED_KEYS = (
    "roadie:board:state",
    "roadie:board:tally",
    "roadie:board:events",
    "roadie:board:failures",
    "roadie:catalogue:announcement",
    "roadie:catalogue:recent",
    "roadie:catalogue:obstacle",
    *(
        f"roadie:collection:{part}"
        for part in ("artists", "disks", "files", "folders", "report", "version", "written", "youtube")
    ),
    "roadie:counters",
    "roadie:index:changes",
    "roadie:index:names",
    "roadie:index:lost",
    "roadie:index:preferred",
    "roadie:index:totals",
    "roadie:unplayable:files",
    "roadie:index:tracks",
    "roadie:plays:library",
    "roadie:plays:previews",
    "roadie:poller:missed",
    "roadie:poller:pulse",
    "roadie:previews:bytes",
    "roadie:check-ins",
    "roadie:clock-lead",
    "roadie:index:outdated",
    "roadie:pace:youtube:per-hour",
    *(f"roadie:celery:{pool}" for pool in ("fetch", "search", "preview", "voice")),
)
"""These stay, and don't grow with the number of jobs."""


def processes_of(cluster: Cluster) -> list[psutil.Process]:
    """Orphans too: whatever a role starts inherits its working folder."""
    folder = str(cluster.folder.resolve())
    return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == folder]


def leaked_processes(cluster: Cluster) -> list[str]:
    """Any ffmpeg, anything that outlived its role, and any runner beyond one for each slot."""
    roles = {process.pid for process in cluster.processes if process.poll() is None}
    leaked, runners = [], []
    for process in processes_of(cluster):
        with suppress(psutil.Error):
            command = process.cmdline()
            is_orphan = roles.isdisjoint(each.pid for each in (process, *process.parents()))
            if "workers.runner.parent" in command and process.ppid() not in roles:
                runners.append(" ".join(command))  # It serves its slot even if the parent that forked it has died.
            elif is_orphan or process.name() in ("ffmpeg", "ffprobe"):
                leaked.append(" ".join(command))
            elif "workers.runner" in command:
                runners.append(" ".join(command))
    return leaked + runners[cluster.slots() :]


def leaked_files(cluster: Cluster) -> list[str]:
    """Anything in scratch, and any file on shared storage but the marker, a preview or a whole song."""
    root = cluster.data_dir
    leaked = list((root / "scratch").iterdir())
    leaked += [path for path in root.iterdir() if path.is_file() and not path.match("roadie*.json")]
    leaked += [path for path in (root / "previews").iterdir() if path.suffix not in (".mp4", ".json")]
    leaked += [path for path in (root / "library").iterdir() if not _is_part_of_whole_song(path)]
    return [str(path.relative_to(root)) for path in leaked]


def leaked_keys(cluster: Cluster) -> list[str]:
    """Keys that never expire, other than the bounded ones."""
    keys = [key for key in cluster.redis.scan_iter(count=1000) if key not in BOUNDED_KEYS and ":_kombu.bind" not in key]
    with cluster.redis.pipeline() as pipeline:
        for key in keys:
            pipeline.ttl(key)
        return [key for key, seconds in zip(keys, pipeline.execute(), strict=True) if seconds == -1]


def _is_part_of_whole_song(path: Path) -> bool:
    pair = (path.with_suffix(".mp4"), path.with_suffix(".json"))
    return path in pair and all(file.exists() for file in pair)
