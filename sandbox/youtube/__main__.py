"""Runs the stand-in YouTube in the foreground, and prints the options that point yt-dlp at it."""

import argparse
import signal
from contextlib import suppress

import sandbox.youtube


def main() -> None:
    parser = argparse.ArgumentParser(
        description=sandbox.youtube.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--mbit", type=float, default=100, help="bandwidth that all downloads share")
    parser.add_argument("--latency", type=float, default=0.15, help="seconds per page or API call")
    parser.add_argument("--stream-mbit", type=float, default=0, help="cap on each connection; 0 for none")
    parser.add_argument("--song-seconds", type=int, default=240, help="length of every song")
    with suppress(KeyboardInterrupt), sandbox.youtube.YouTube(**vars(parser.parse_args())) as youtube:
        print(youtube.ytdlp_args, flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
