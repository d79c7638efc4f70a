"""Checks that the poller reaches lets.dj, and that lets.dj accepts our sync."""

from roadie.board import Overview
from roadie.letsdj.announcement import Announcement, addition
from roadie.letsdj.client import LetsDj, Refused, Unavailable
from roadie.monitoring.checkups import Finding
from roadie.monitoring.status import POLL_OVERDUE_SECONDS


def judge_polling(overview: Overview) -> Finding:
    fix = "Start `roadie poller` or `roadie up`. If it runs, its log says what lets.dj answers."
    if overview.polled_at is None:
        return Finding("fail", "No poll for jobs has succeeded yet.", fix)
    if (seconds := overview.now - overview.polled_at) > POLL_OVERDUE_SECONDS:
        return Finding("fail", f"The last good poll for jobs was {seconds:.0f} s ago.", fix)
    return Finding("ok", "The poller is collecting jobs.")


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
