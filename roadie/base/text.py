"""Phrases that the commands and the console share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def song_name(artist: str | None, title: str | None) -> str:
    return " - ".join(filter(None, (artist, title)))
