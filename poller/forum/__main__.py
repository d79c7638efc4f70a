"""`roadie forum`. With a post id it backfills from there first; with `--check` it only tries the key."""

import sys
import threading

import structlog

from poller.forum.discourse.client import ForumError
from poller.forum.role import ForumRole, connect
from poller.lead import RENEWALS_PER_LEASE
from poller.loops import finish_briefly, repeat
from roadie.base.logs import redact
from roadie.host.role import running_as, stop_on_signals
from roadie.services import Services
from roadie.settings.groups import ForumSettings, ForumSwitch, SettingsError, load

log = structlog.get_logger()

_UNSET = "ROADIE_FORUM_URL is not set"
_STATUS_SECONDS = 1


def main(backfill_from: int | None) -> None:
    stop = stop_on_signals()
    if not (url := load(ForumSwitch).forum_url):
        if backfill_from:
            raise SettingsError(f"{_UNSET}, so there is no forum to backfill")
        log.info(f"Idle, since {_UNSET}")
        # Exiting would make a Procfile's runner stop every other role.
        stop.wait()
        return
    services = Services()
    role = ForumRole(services, url, load(ForumSettings), backfill_from)
    stepping = repeat("forum", role.step, services.timings.lease_seconds / RENEWALS_PER_LEASE, stop)
    repeat("status", role.publish_status, _STATUS_SECONDS, stop)
    stop.wait()

    def close() -> None:
        stepping.join()
        role.leave()
        services.counters.flush()

    finish_briefly(close)


def check() -> tuple[bool, str]:
    try:
        if not (url := load(ForumSwitch).forum_url):
            return True, f"No forum is followed, since {_UNSET}."
        posts = connect(url, load(ForumSettings), threading.Event()).posts()
    except (SettingsError, ForumError) as error:
        return False, str(error)
    newest = f"its newest post is {max(post.id for post in posts)}" if posts else "it shows no recent post"
    return True, f"The forum at {url} accepts the key; {newest}."


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        passed, verdict = check()
        print(redact(verdict))
        sys.exit(0 if passed else 1)
    with running_as("forum"):
        main(int(sys.argv[1]) if sys.argv[1:] else None)
