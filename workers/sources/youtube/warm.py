"""The runner's one yt-dlp."""

import threading
from functools import cache
from typing import TYPE_CHECKING, Literal

from workers.runner.messages import Toolbox

if TYPE_CHECKING:
    from workers.sources.youtube.ytdlp import Ytdlp

SignIn = Literal["signed in", "signed out", "expired", "revoked"]

# Loading replaces `sys.stderr` for a moment, which breaks a yt-dlp that another thread is loading.
_loading = threading.Lock()


def ytdlp_of(tools: Toolbox) -> "Ytdlp":
    with _loading:
        return _load(tools.ytdlp_args, tools.stall_seconds)


@cache
def _load(arguments: str, stall_seconds: float) -> "Ytdlp":
    # Only here, so that a pool's own process never loads it.
    from workers.sources.youtube import setup, ytdlp

    setup.fall_back_on_ipv4(stall_seconds)
    return ytdlp.Ytdlp(arguments, stall_seconds)


def warm_up(tools: Toolbox) -> None:
    """Raises Failure if the owner's options are wrong."""
    ytdlp_of(tools)
