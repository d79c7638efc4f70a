"""Plumbing that knows nothing of karaoke."""
