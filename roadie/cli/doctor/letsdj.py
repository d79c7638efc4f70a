"""Checks that lets.dj accepts our sync."""

from roadie.letsdj.announcement import Announcement, addition
from roadie.letsdj.client import LetsDj, Refused, Unavailable
from roadie.monitoring.troubles import Finding


def check_sync(letsdj: LetsDj, announced: Announcement | None) -> Finding:
    """Only the poller's own announcement is sent: one made from this machine's settings could differ."""
    if announced is None:
        return Finding("skip", "No sync was tried, because the poller has announced nothing yet.")
    try:
        letsdj.sync(addition(announced, []))
    except Refused as refusal:
        fix = "" if refusal.is_about_token else "Check ROADIE_SYNC_PATH, and the setting that the answer names, if any."
        return Finding("fail", f"The sync was refused. {refusal}", fix)
    except Unavailable as error:
        return Finding("fail", str(error), "Check this machine's internet connection, and ROADIE_API_URL.")
    return Finding("ok", "lets.dj accepts our sync.")
