"""How long the owner waits for each command and console page, with few songs and with very many."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from benchmarks.speed.bench import Row, party, submit
from benchmarks.speed.collection import write_files
from benchmarks.speed.footprint import stock
from sandbox.cluster import wait_until
from sandbox.youtube import YouTube

_FEW, _MANY = 200, 100_000
# Not `library verify`, which runs ffprobe on each song.
_COMMANDS = (
    *("--help", "status", "doctor", "health poller", "history", "add --no-wait https://youtu.be/benchmarked"),
    *(f"library {it}" for it in ("list", "list 47", "preloads", "cancel --all", "sync", "keep {song}")),
    *(f"collection {it}" for it in ("scan", "list", "list {word}", "skipped")),
)
_PAGES = (
    *("", "add", "add?q={word}", "lists", "history", "history.csv", "scan", "song?id={song}", "remove?id={song}"),
    *(f"library?view={it}" for it in ("", "&q={word}", "library", "artists", "folders")),
    *("file?id={file}", "folder?folder=SC1001", "songbook?q={word}", "songbook"),
)


def owner() -> Iterator[Row]:
    few, many = _times(_FEW), _times(_MANY)
    for name, (first, again) in many.items():
        yield Row(name[:35], again, "s", detail=f"the first time {first:.2f} s; with {_FEW}, {few[name][1]:.2f} s")


def _times(size: int) -> dict[str, tuple[float, float]]:
    """With that many songs in the library, and as many files."""
    with TemporaryDirectory() as folder, YouTube() as youtube, party(youtube) as stack, requests.Session() as browser:
        stack.stop()
        word = write_files(Path(folder), size)[2]
        stock(stack, size)
        shutil.rmtree(stack.environment["ROADIE_STATE_DIR"])
        stack.environment["ROADIE_COLLECTION"] = folder
        stack.start()
        wait_until(lambda: "collection read" in stack.log and len(stack.letsdj.tracks) == size, "the start", 600)
        file = stack.run("collection", "list").stdout.split()[0]
        examples = {"word": word, "song": next(iter(stack.letsdj.tracks)), "file": file}
        submit(browser, stack, "login", password=stack.console_password)

        def show(page: str) -> None:
            browser.get(f"{stack.base_url}/console/{page.format_map(examples)}").raise_for_status()

        def run(command: str) -> None:
            if (
                "Traceback" in (result := stack.run(*command.format_map(examples).split())).stderr
                or result.returncode > 1
            ):
                raise RuntimeError(result.stderr)

        pages = {f"/{page}": _twice(partial(show, page)) for page in _PAGES}
        return pages | {command: _twice(partial(run, command)) for command in _COMMANDS}


def _twice(work: Callable[[], None]) -> tuple[float, float]:
    started_at = time.monotonic()
    work()
    again_at = time.monotonic()
    work()
    return again_at - started_at, time.monotonic() - again_at
