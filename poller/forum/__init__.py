"""Follows a Discourse forum and turns its song requests into preloads."""
