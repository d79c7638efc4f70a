"""Serves the media and the owner's console."""
