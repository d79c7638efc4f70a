import pytest

from roadie.monitoring.checks import Topic
from roadie.monitoring.troubles import Finding
from roadie.notifications import Alarms

FINE = Finding("ok", "Fine.")
LOW = Finding("warn", "Low.", "Free some space.")
AWAY = Finding("fail", "Away.", "Mount it.")
UNKNOWN = None


def told(*stretches):
    """When each message goes out, given how things stand for so many seconds each, and a look every five."""
    alarms = Alarms()
    looks = [finding for finding, seconds in stretches for _ in range(seconds // 5)]
    return [
        (5 * number, "over" if change.is_over else change.trouble.text)
        for number, finding in enumerate(looks)
        for change in alarms.look({Topic.STORAGE: [finding]} if finding else {}, 5 * number)
    ]


def test_a_trouble_that_lasts_is_told_once_and_so_is_its_end():
    assert told((FINE, 100), (AWAY, 9900), (FINE, 9000)) == [(130, "Away."), (10055, "over")]


def test_restarts_are_not_told():
    assert told(*[(FINE, 120), (AWAY, 25)] * 50) == []


@pytest.mark.parametrize(("bad", "good", "messages"), [(5, 5, 2), (20, 40, 2), (60, 120, 4), (300, 1800, 4)])
def test_flapping_is_no_storm(bad, good, messages):
    said = [text for _, text in told(*[(AWAY, bad), (FINE, good)] * 30, (FINE, 3600))]
    assert said == ["Away.", "over"] * (messages // 2)


def test_the_next_days_trouble_ends_as_promptly_as_the_first():
    assert told(*[(FINE, 86300), (AWAY, 100)] * 2, (FINE, 60))[-2:] == [(172730, "Away."), (172855, "over")]


def test_a_trouble_that_cannot_be_checked_is_not_over():
    assert told((AWAY, 60), (UNKNOWN, 600), (AWAY, 60)) == [(35, "Away.")]


def test_an_old_trouble_does_not_hide_a_new_one():
    assert [text for _, text in told(*[(LOW, 100), (AWAY, 100)] * 3)] == ["Low.", "Away."]


def test_a_countdown_is_one_trouble():
    lefts = ("3 minutes", "2 minutes", "1 minute")
    assert len(told(*[(Finding("warn", "Paused.", f"It goes on within {left}."), 60) for left in lefts])) == 1


def test_waking_from_sleep_is_not_a_long_trouble():
    alarms = Alarms()
    assert [alarms.look({Topic.REDIS: [AWAY]}, now) for now in (0, 9000)] == [[], []]
