"""One log format for Roadie and its libraries, with the secrets taken out."""

import logging
import re
import sys
from collections.abc import Iterable
from urllib.parse import unquote

import structlog
from structlog.typing import EventDict, Processor

_HIDDEN = "[hidden]"
# Media tokens and signed YouTube addresses travel in queries, and passwords before the host.
_QUERY = re.compile(r"\?[^\s=?]*=\S*")
_USERINFO = re.compile(r"(?<=://)[^/\s]*@")
_LOGIN = re.compile(r"([^:/]*):(?!//)(.+)@")
# Hiding a very short secret would blank out ordinary words and so give it away.
_SHORTEST_SECRET = 6

_secrets: set[str] = set()


def hide(secrets: Iterable[str]) -> None:
    _secrets.update(secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)


def hide_password(address: str) -> None:
    """Also its start: a library takes a / in it for the end of a port, and quotes that port when it complains."""
    for user, password in _LOGIN.findall(address):
        start = re.split(r"[/?#\\]", password)[0]
        hide([password, unquote(password), f"{user}:{password}", f"'{user}:{start}'", f"value as '{start}'"])


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):  # One may hold another.
        text = text.replace(secret, _HIDDEN)
    return _USERINFO.sub(f"{_HIDDEN}@", _QUERY.sub(f"?{_HIDDEN}", text))


def _redact_event(_logger: object, _method: str, event: EventDict) -> EventDict:
    return {
        key: value if value is None or isinstance(value, int | float) else redact(str(value))
        for key, value in event.items()
    }


def configure(role: str, *, as_json: bool, level: str) -> None:
    renderer: Processor = (
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(),
            repr_native_str=True,  # A user's newline or escape code stays visible text.
            exception_formatter=structlog.dev.plain_traceback,
        )
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.contextvars.merge_contextvars,
                structlog.stdlib.add_log_level,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.TimeStamper("iso" if as_json else "%H:%M:%S", utc=as_json),
                structlog.processors.format_exc_info,
                lambda _logger, _method, event: {**event, "role": role},
                _redact_event,
                renderer,
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    own = logging.getLogger("roadie")
    own.setLevel(level.upper())
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: own,
        wrapper_class=structlog.stdlib.BoundLogger,
    )
