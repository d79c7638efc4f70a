"""A loopback stand-in for lets.dj, written from its protocol, that records each rule that a provider breaks.

with LetsDj() as letsdj:
    ...  # start a provider with letsdj.url and letsdj.token
    assert letsdj.fetch("abcdefghijk").wait(30) == {"state": "done"}
    assert letsdj.violations == []
"""

from sandbox.letsdj.jobs import Job, Report
from sandbox.letsdj.limits import Limits, Refused
from sandbox.letsdj.rules import Violation
from sandbox.letsdj.standin import LetsDj

__all__ = ["Job", "LetsDj", "Limits", "Refused", "Report", "Violation"]
