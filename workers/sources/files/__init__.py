"""The owner's own karaoke files. They are only ever read."""
