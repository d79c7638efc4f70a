"""Plumbing that knows nothing of karaoke."""


class Trouble(Exception):
    """Something went wrong that is no bug. Its text names the cause, for the owner."""

    remedy = ""
    """Unless the text names that too."""
