"""Runs Roadie against a stand-in lets.dj and YouTube, with a party page to try it on."""

import argparse
import shutil
import signal
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from sandbox.collection import write_samples
from sandbox.demo.check import ScriptedParty
from sandbox.demo.page import party_page
from sandbox.demo.stack import Stack
from sandbox.installation import StackError
from sandbox.letsdj import LetsDj
from sandbox.lrclib import Lrclib
from sandbox.voice import write_model
from sandbox.youtube import YouTube

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> int:
    options = _parse_options()
    if missing := [program for program in ("ffmpeg", "ffprobe", "openssl") if not shutil.which(program)]:
        sys.exit(f"The demo needs {' and '.join(missing)}. Install what is missing and try again.")
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt)
    try:
        with ExitStack() as running:
            try:
                return _run(options, running)
            finally:
                _ignore_stop_signals()
    except StackError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        return 1 if options.check else 0


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="roadie demo", description=__doc__)
    # The script's bad videos exist only on the stand-in.
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="play a scripted party, and exit 0 only if it went right")
    mode.add_argument("--youtube", action="store_true", help="use the real YouTube")
    parser.add_argument("--port", type=int, default=0, help="the party page's port; any free one by default")
    return parser.parse_args()


def _run(options: argparse.Namespace, running: ExitStack) -> int:
    letsdj = running.enter_context(LetsDj())
    try:
        page_url = running.enter_context(party_page(letsdj, options.port, real_youtube=options.youtube))
    except (OSError, OverflowError) as error:
        sys.exit(f"The party page can't use port {options.port}: {error}. Choose another with --port.")
    print("Starting Roadie and the stand-ins…", flush=True)
    # The script's songs are short, to spare the processor, but still take long enough to be cancelled on their way.
    standin = partial(YouTube, song_seconds=40, mbit=20) if options.check else YouTube
    youtube = None if options.youtube else running.enter_context(standin())
    write_samples(Path(files := running.enter_context(TemporaryDirectory(prefix="roadie-collection-"))))
    settings = {"ROADIE_COLLECTION": files}
    if youtube:  # The tiny model knows only the stand-in's singer.
        write_model(Path(model := running.enter_context(TemporaryDirectory(prefix="roadie-model-"))))
        lrclib = running.enter_context(Lrclib(youtube.videos.song_seconds))
        settings |= {"ROADIE_VOICE_MODEL": model, "ROADIE_LYRICS_URL": lrclib.url}
    stack = running.enter_context(Stack(letsdj, youtube, settings))
    if options.check:
        return _check(stack)
    print(
        f"\n  Party page  {page_url}"
        f"\n  Console     {stack.base_url}/console"
        f"\n  Password    {stack.console_password}"
        f"\n  Log         {stack.log_file}"
        f"\n  Own files   {files} (search for “midnight ferry”)"
        "\n\nCtrl-C stops the demo and deletes its songs.",
        flush=True,
    )
    while True:
        stack.ensure_running()
        time.sleep(0.5)


def _check(stack: Stack) -> int:
    if ScriptedParty(stack.letsdj).play():
        print("The party went right.")
        return 0
    print(f"\nThe roles' log:\n{stack.log}", file=sys.stderr)
    return 1


def _interrupt(*signal_and_frame: object) -> NoReturn:
    _ignore_stop_signals()
    raise KeyboardInterrupt


def _ignore_stop_signals() -> None:
    """An impatient second Ctrl-C must not cut the cleaning up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    sys.exit(main())
