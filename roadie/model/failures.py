"""Why work fails: what the singer reads, what the owner can do, and whether to try again."""

import errno
import os
from dataclasses import dataclass
from enum import StrEnum, auto
from traceback import format_exception

from roadie.base import Trouble


class Cause(StrEnum):
    BAD_REQUEST = auto()
    PRIVATE = auto()
    REMOVED = auto()
    REGION = auto()
    COPYRIGHT = auto()
    RESTRICTED_MODE = auto()
    AGE_GATE = auto()
    MEMBERS_ONLY = auto()
    NOT_STARTED = auto()
    LIVE = auto()
    TOO_LONG = auto()
    TOO_LARGE = auto()
    NO_STREAM = auto()
    NO_MATCH = auto()
    BOT_CHECK = auto()
    RATE_LIMIT = auto()
    PAUSED = auto()
    CLIENT_REFUSED = auto()
    URL_REFUSED = auto()
    STALLED = auto()
    NETWORK = auto()
    DAMAGED = auto()
    EXTRACTOR = auto()
    DISK_FULL = auto()
    STORAGE_MISSING = auto()
    STORAGE_UNWRITABLE = auto()
    STORAGE_SILENT = auto()
    FILE_MISSING = auto()
    FILE_SILENT = auto()
    MACHINE = auto()
    FFMPEG = auto()
    CANT_DRAW = auto()
    NO_WORKER = auto()
    TOO_SLOW = auto()
    WRONG_WORDS = auto()
    LYRICS_SILENT = auto()
    SYNC_REFUSED = auto()
    TIMEOUT = auto()
    CRASHED = auto()
    INTERNAL = auto()

    @property
    def is_the_songs(self) -> bool:
        """Rather than the provider's, or the day's: another song would work, and waiting won't help this one."""
        return self in _THE_SONGS


_THE_SONGS = {
    *(Cause.BAD_REQUEST, Cause.NO_MATCH, Cause.PRIVATE, Cause.REMOVED, Cause.REGION, Cause.COPYRIGHT),
    *(Cause.RESTRICTED_MODE, Cause.AGE_GATE, Cause.MEMBERS_ONLY, Cause.NOT_STARTED, Cause.LIVE),
    *(Cause.TOO_LONG, Cause.TOO_LARGE, Cause.NO_STREAM, Cause.DAMAGED, Cause.WRONG_WORDS),
}


@dataclass(frozen=True)
class Policy:
    message: str
    remedy: str = "Choose another video."
    tries: int = 1
    wait: float = 0
    """Before the first retry, in units of ROADIE_RETRY_SECONDS. It doubles each time."""
    pauses_source: bool = False


# An open window goes on rotating the cookies, which ends the exported ones.
_EXPORT = "Sign in to a spare account (it may be banned) in a private window, export its cookies, and close the window."
_COOKIES = f"{_EXPORT} Pass the file with --cookies in ROADIE_YTDLP_ARGS."
NEW_COOKIES = f"{_EXPORT} Replace the cookie file; no restart is needed."
UPGRADE = "Run `roadie upgrade`, then `roadie doctor --youtube`."
# For a playlist too.
_ANOTHER = "Choose another, or check the link."
_CONNECTION = "Check the worker's internet connection, and any proxy in ROADIE_YTDLP_ARGS."

POLICIES = {
    Cause.BAD_REQUEST: Policy("The request made no sense to the provider.", "Nothing to fix in Roadie."),
    Cause.PRIVATE: Policy("This video is private.", _ANOTHER),
    Cause.REMOVED: Policy("This video is unavailable: it was removed, or never existed.", _ANOTHER),
    Cause.REGION: Policy("This video is not available in the provider's country."),
    Cause.COPYRIGHT: Policy("This video is blocked on copyright grounds."),
    Cause.RESTRICTED_MODE: Policy(
        "This video is hidden by YouTube's Restricted Mode, on the provider's network or account.",
        "Turn off Restricted Mode or safe search in the router, the DNS filter or the cookies' account.",
    ),
    Cause.AGE_GATE: Policy("This video is age-restricted.", _COOKIES),
    Cause.MEMBERS_ONLY: Policy("This video is only for paying members."),
    Cause.NOT_STARTED: Policy("This video has not premiered yet."),
    Cause.LIVE: Policy("This is a live stream, not a finished video."),
    Cause.TOO_LONG: Policy("This video is too long.", "Raise ROADIE_MAX_SONG_SECONDS to allow it."),
    Cause.TOO_LARGE: Policy("This video is too large.", "Raise ROADIE_MAX_SONG_MB, or lower ROADIE_MAX_HEIGHT."),
    Cause.NO_STREAM: Policy("YouTube offers no playable copy of this video.", f"If others fail too: {UPGRADE}"),
    Cause.NO_MATCH: Policy("Nothing on YouTube matches this.", "Check the spelling, or give a link."),
    Cause.BOT_CHECK: Policy(
        "YouTube is asking the provider to prove that it is not a bot. Try again later.",
        f"Wait, or: {_COOKIES}",
        tries=3,
        wait=5,
        pauses_source=True,
    ),
    Cause.RATE_LIMIT: Policy(
        "YouTube is rate-limiting the provider. Try again later.",
        "Wait. To slow down, add --sleep-requests 1 to ROADIE_YTDLP_ARGS.",
        tries=3,
        wait=5,
        pauses_source=True,
    ),
    Cause.PAUSED: Policy(
        "Previews are paused for a few minutes, because YouTube is limiting the provider.",
        "Wait: the pause ends by itself.",
    ),
    Cause.CLIENT_REFUSED: Policy(
        "YouTube refused the provider's request. Try again, or choose another video.",
        f"If others fail too: {UPGRADE} Then try cookies or a PO-token provider: see docs/settings.md.",
        tries=3,
        wait=1,
    ),
    # Up to half of fresh addresses are refused on a bad day, and a retry is cheap.
    Cause.URL_REFUSED: Policy("YouTube kept refusing the download.", UPGRADE, tries=6),
    Cause.STALLED: Policy("The download from YouTube kept stalling.", _CONNECTION, tries=3),
    Cause.NETWORK: Policy("The provider could not reach YouTube.", _CONNECTION, tries=4, wait=1),
    Cause.DAMAGED: Policy("YouTube's copy of this video is damaged or incomplete.", tries=2),
    Cause.EXTRACTOR: Policy("The provider could not read YouTube's answer.", UPGRADE, tries=2, wait=1),
    Cause.DISK_FULL: Policy("The provider's disk is full.", "Free some space, or set ROADIE_LIBRARY_MAX_MB."),
    Cause.STORAGE_MISSING: Policy(
        "The provider's disk is not mounted.",
        "Mount ROADIE_DATA_DIR. For a new library, run `roadie init`.",
    ),
    Cause.STORAGE_UNWRITABLE: Policy(
        "The provider's disk is read-only or failing.",
        "Check the mount options and the owner of ROADIE_DATA_DIR.",
    ),
    Cause.STORAGE_SILENT: Policy(
        "The provider's network disk is not answering.",
        "Check that the machine that shares ROADIE_DATA_DIR is running, and can be reached.",
        tries=4,
        wait=2,
    ),
    Cause.MACHINE: Policy(
        "The provider's machine ran into an error.",
        "Check that machine's free memory, and read its log.",
        tries=3,
        wait=2,
    ),
    Cause.FFMPEG: Policy(
        "The provider's converter, ffmpeg, failed on this song.",
        "Run `roadie doctor`. The worker's log has ffmpeg's own words.",
        tries=2,
        wait=1,
    ),
    Cause.CANT_DRAW: Policy(
        "The provider's converter, ffmpeg, can't draw this song's words.",
        "Install an ffmpeg that has libass (on macOS, `ffmpeg-full`) and a font for that script, such as Noto.",
    ),
    # Together, the tries outlast a restart of the worker.
    Cause.NO_WORKER: Policy(
        "The provider can't remove voices just now. Choose another version, or try again later.",
        "Start `roadie worker voice`, or read its log.",
        tries=4,
        wait=2,
    ),
    Cause.TOO_SLOW: Policy(
        "The provider can't remove this voice in time.",
        "Preload the song, run the voice worker on a faster machine, or raise ROADIE_FETCH_TIMEOUT_SECONDS.",
    ),
    Cause.WRONG_WORDS: Policy(
        "The words that the provider found don't fit this recording. Search again to get it without words.",
        "Choose another version. If the song's name is wrong, correct it in the console.",
    ),
    Cause.LYRICS_SILENT: Policy(
        "The provider can't get this song's words just now. Try again later.",
        "Check the voice worker's internet connection, and ROADIE_LYRICS_URL.",
        tries=4,
        wait=4,
    ),
    Cause.FILE_MISSING: Policy(
        "The provider can't reach this song's file just now.",
        "Mount the folders in ROADIE_COLLECTION and let Roadie's user read them. Then run `roadie collection scan`.",
    ),
    # Together, the tries outlast the waking of a disk that sleeps.
    Cause.FILE_SILENT: Policy(
        "The disk that holds this song's file is not answering.",
        "Check the disk or the share in ROADIE_COLLECTION.",
        tries=4,
        wait=4,
    ),
    Cause.SYNC_REFUSED: Policy(
        "The song was downloaded, but lets.dj refused to add it to the library.",
        "Check ROADIE_SYNC_TOKEN and ROADIE_SYNC_PATH with `roadie doctor`.",
    ),
    Cause.TIMEOUT: Policy("This took too long.", "If jobs are waiting in `roadie status`, add a worker of that kind."),
    Cause.CRASHED: Policy(
        "The provider's worker crashed three times on this.", "Check the worker's memory and its log.", tries=3
    ),
    Cause.INTERNAL: Policy("The provider ran into a bug of its own.", "Report it, with the worker's log.", tries=2),
}

_OF_A_DISK = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), Cause.DISK_FULL),
    **dict.fromkeys((errno.EROFS, errno.EIO), Cause.STORAGE_UNWRITABLE),
    **dict.fromkeys((errno.ESTALE, errno.EHOSTDOWN), Cause.STORAGE_SILENT),
}
# A socket or a process can give these too.
_OF_A_FILE = {
    errno.ENOENT: Cause.STORAGE_MISSING,
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EISDIR), Cause.STORAGE_UNWRITABLE),
    **dict.fromkeys((errno.ENOTCONN, errno.ETIMEDOUT, errno.EHOSTUNREACH), Cause.STORAGE_SILENT),
}
_SHORTAGES = (errno.ENOMEM, errno.EAGAIN, errno.EMFILE, errno.ENFILE)


class Failure(Trouble):
    """`message` is for the singer; `detail` is for the owner's log."""

    def __init__(self, cause: Cause, message: str = "", detail: str = "") -> None:
        super().__init__(cause, message, detail)
        self.cause = cause
        self.policy = POLICIES[cause]
        self.message = message or self.policy.message
        self.detail = detail
        self.remedy = self.policy.remedy

    def __str__(self) -> str:
        return f"{self.message} ({self.detail})" if self.detail else self.message

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, MemoryError):
            error = OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))
        if isinstance(error, OSError):
            return cls._of_system(error.errno, str(error), names_a_file=error.filename is not None)
        return error if isinstance(error, cls) else cls(Cause.INTERNAL, detail="".join(format_exception(error)))

    @classmethod
    def in_output(cls, text: str) -> "Failure | None":
        """The system's error that another program has put in words, if it is the disk's or the machine's."""
        number = next((it for it in (*_OF_A_DISK, *_SHORTAGES) if os.strerror(it) in text), None)
        return None if number is None else cls._of_system(number, text, names_a_file=True)

    @classmethod
    def _of_system(cls, number: int | None, detail: str, *, names_a_file: bool) -> "Failure":
        """The disk is blamed only for an error that is surely a disk's."""
        if cause := (_OF_A_DISK | _OF_A_FILE if names_a_file else _OF_A_DISK).get(number or 0):
            return cls(cause, detail=detail)
        message = f"The provider's machine ran into an error: {os.strerror(number).lower()}." if number else ""
        return cls(Cause.MACHINE, message, detail)
