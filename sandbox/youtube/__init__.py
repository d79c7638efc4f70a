"""A loopback stand-in for YouTube that yt-dlp's real YouTube extractors can use.

It is an HTTP proxy that forwards nothing: it answers the watch page, the
InnerTube calls and the media requests itself.

    python -m sandbox.youtube --port 8765 --mbit 100 --latency 0.15
    yt-dlp --proxy http://127.0.0.1:8765 --no-check-certificates 'ytsearch3:diem xua'

Any 11-character id is a song, offered as H.264 and VP9 video and as AAC and
Opus audio. A search ranks the made-up songs in `catalogue`, whatever its words.
The ids in REFUSALS and QUIRKS misbehave, and `YouTube.mood`
spoils every video. GET /stats counts calls and bytes. It needs ffmpeg and
openssl. It sets no JavaScript challenge that can be solved, and checks no PO token.
"""

from sandbox.youtube.quirks import QUIRKS, REFUSALS
from sandbox.youtube.server import YouTube

__all__ = ["QUIRKS", "REFUSALS", "YouTube"]
