"""A song has versions: discs, videos, the library's copies and those that Roadie can make. This ranks them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from roadie.model.name_search import folded, song_of
from roadie.model.recipes import last_step, source_of
from roadie.model.tracks import Track, split_remarks
from roadie.model.voices import GUIDE_VOCAL, ORIGINAL, REMARKS, Voice

_SINGER = re.compile(f"(?:{GUIDE_VOCAL}|{ORIGINAL}|{REMARKS[Voice.LOW]})(?!.*{REMARKS[Voice.OFF]})")
_VARIANT = re.compile(r"(?<!Original )Key\b|\b(?:Piano|Acoustic|Guitar|Live|Remix|Slow|Fast|Spanish|Duet)[,\]]")


class Place(IntEnum):
    LIBRARY = 0
    FILES = 1
    YOUTUBE = 2


class Misfit(NamedTuple):
    """How far a version is from what was asked for, the gravest first."""

    has_singer: bool = False
    kind: int = 0
    """0 for karaoke, 1 for a backing track or a removed voice, and more for a video that is less of a use."""
    faults: int = 0
    blemishes: int = 0

    @classmethod
    def of(cls, track: Track, kind: int = 0) -> "Misfit":
        """For someone who has asked for no variant."""
        remarks = split_remarks(track.title)[1]
        kind = max(kind, REMARKS[Voice.OFF] in remarks)
        return cls(bool(_SINGER.search(remarks)), int(kind), len(_VARIANT.findall(remarks)))


@dataclass(frozen=True)
class Version:
    track: Track
    place: Place
    misfit: Misfit
    channel: str = ""
    can_play: bool = True

    @property
    def id(self) -> str:
        return self.track.external_id

    @cached_property
    def song(self) -> str:
        """Discs differ in their spaces, and in whether they credit a band or a partner."""
        artist, _, title = song_of(self.track).partition("|")
        return f"{artist.partition(' and ')[0]}|{title}".replace(" ", "")

    @cached_property
    def is_made(self) -> bool:
        return last_step(self.id) is not None


class Preferences:
    def __init__(self, discs: Sequence[str] = (), channels: Iterable[str] = (), marked: Collection[str] = ()) -> None:
        self._discs = [re.compile(rf"(?:\[|, ){re.escape(brand)}[- ]?\d", re.IGNORECASE) for brand in discs]
        self._channels = set(map(_squashed, channels))
        self._marked = marked

    def of(self, version: Version) -> tuple[bool, int]:
        """Lower is better. A listed channel counts as much as the last listed disc."""
        title, last = version.track.title, len(self._discs)
        place = next((place for place, brand in enumerate(self._discs) if brand.search(title)), last + 1)
        if version.channel and _squashed(version.channel) in self._channels:
            place = last
        return source_of(version.id) not in self._marked, place


def _squashed(name: str) -> str:
    return folded(name).replace(" ", "")


def ranked(versions: Iterable[Version], preferences: Preferences) -> list[Version]:
    """One song's versions, the best first. Equals keep their order."""
    return sorted(versions, key=lambda it: (not it.can_play, it.misfit, it.is_made, preferences.of(it), it.place))


def by_song(versions: Iterable[Version], preferences: Preferences) -> list[list[Version]]:
    """The songs in the order in which they first come, each with its versions ranked."""
    songs: dict[str, list[Version]] = {}
    for version in versions:
        songs.setdefault(version.song, []).append(version)
    return [ranked(theirs, preferences) for theirs in songs.values()]
