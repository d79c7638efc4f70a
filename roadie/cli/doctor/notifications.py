"""Checks ROADIE_NOTIFY_URLS."""

from collections.abc import Iterator

from roadie.monitoring.recipients import load_recipients
from roadie.monitoring.troubles import Finding


def check_notifications(*, send: bool) -> Iterator[Finding]:
    recipients = load_recipients()
    if send and not recipients:
        yield Finding("fail", "No test was sent, because ROADIE_NOTIFY_URLS is not set.", "Set it for the poller.")
    for recipient in recipients:
        if not send:
            yield Finding("ok", f"Notifications go to {recipient.name}. `roadie doctor --notify` sends a test.")
        elif recipient.send("This is a test from `roadie doctor`."):
            yield Finding("ok", f"A test was sent to {recipient.name}.")
        else:
            fix = "Check it in ROADIE_NOTIFY_URLS. `apprise -vv -b test ADDRESS` shows the service's answer."
            yield Finding("fail", f"A test could not be sent to {recipient.name}.", fix)
