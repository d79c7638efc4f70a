"""Loopback stand-ins for lets.dj, YouTube and Discourse. No role imports this."""
