"""Expected troubles, each as one line that names its fix."""

from redis import AuthenticationError, RedisError, ResponseError

from roadie.base.connection import cannot_save, complaint
from roadie.base.logs import redact
from roadie.model.failures import Failure
from roadie.settings.groups import MachineSettings, SettingsError, load

Trouble = SettingsError | Failure | RedisError
TROUBLES = (SettingsError, Failure, RedisError)


def explain(trouble: Trouble) -> tuple[str, str]:
    """What is wrong, and the fix, unless the first already names it."""
    if isinstance(trouble, Failure):
        return str(trouble), trouble.policy.remedy
    if isinstance(trouble, SettingsError):
        return str(trouble), ""
    if isinstance(trouble, AuthenticationError):
        return "Redis refused the password.", "Correct it in ROADIE_REDIS_URL: redis://:PASSWORD@HOST:6379/0."
    if cannot_save(trouble):
        return (
            f"Redis can't write to its disk, so no job can run ({complaint(trouble)}).",
            "Free some space there. If the library shares that disk, `roadie library remove` still works.",
        )
    if isinstance(trouble, ResponseError):
        return f"Redis answers with an error: {trouble}", "Read its log. If a script failed, report it."
    if load(MachineSettings).redis_url:
        return f"Redis is not answering: {trouble}", "Check that it runs, and that ROADIE_REDIS_URL is right."
    return (
        "The private Redis is not answering.",
        "Start `roadie up`, and run this as the same user and beside the same .env; or set ROADIE_REDIS_URL.",
    )


def one_line(trouble: Trouble) -> str:
    return printable(redact(" ".join(filter(None, explain(trouble)))))


def printable(text: str) -> str:
    """With whatever could steer a terminal, or start a new line, spelt out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
