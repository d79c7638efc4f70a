"""The one place where an exception becomes words for the owner."""

from dataclasses import dataclass
from typing import Literal

from redis import AuthenticationError, RedisError, ResponseError

from roadie.base import Trouble
from roadie.base.connection import cannot_save, complaint
from roadie.base.logs import redact
from roadie.base.text import printable
from roadie.model.failures import Failure
from roadie.settings.groups import MachineSettings, load

TROUBLES = (Trouble, RedisError, OSError)
"""Whatever `explain` has words for. Anything else is a bug."""

Act = Literal["search", "queue new songs", "play"]


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "fail", "skip"]
    text: str
    fix: str = ""
    detail: str = ""
    """Another program's own words, which may name a path or a host."""
    stops: tuple[Act, ...] = ()
    """What it keeps guests from doing."""

    @property
    def is_trouble(self) -> bool:
        return self.verdict in ("warn", "fail")

    @property
    def in_full(self) -> str:
        return printable(redact(f"{self.text} ({self.detail})" if self.detail else self.text))

    def __str__(self) -> str:
        stop = "." if self.fix and self.in_full[-1:].isalnum() else ""
        return f"{self.in_full}{stop} {self.fix}".strip()


def explain(error: Exception) -> Finding:
    match error:
        case Failure():
            return Finding("fail", error.message, error.remedy, error.detail)
        case Trouble():
            return Finding("fail", str(error), error.remedy)
        case OSError():
            return explain(Failure.of(error))
        case RedisError():
            return _explain_redis(error)
    return Finding("fail", "Roadie ran into a bug of its own.", "Report it, with the log.", repr(error))


def _explain_redis(error: RedisError) -> Finding:
    if isinstance(error, AuthenticationError):
        return Finding("fail", "Redis refused the password.", "Correct it in ROADIE_REDIS_URL: redis://:PASSWORD@HOST.")
    if cannot_save(error):
        fix = "Free some space there. If the library shares that disk, `roadie library remove` still works."
        return Finding("fail", "Redis can't write to its disk, so no job can run.", fix, complaint(error))
    if isinstance(error, ResponseError):
        return Finding("fail", f"Redis answers with an error: {error}", "Read its log. If a script failed, report it.")
    if load(MachineSettings).redis_url:
        fix = "Check that it runs, and that ROADIE_REDIS_URL is right."
        return Finding("fail", "Redis is not answering.", fix, str(error))
    fix = "Start `roadie up`, and run this as the same user and beside the same .env; or set ROADIE_REDIS_URL."
    return Finding("fail", "The private Redis is not answering.", fix)
