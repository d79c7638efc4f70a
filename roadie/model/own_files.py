"""One of the owner's karaoke files, and the sounds that it may have."""

from enum import StrEnum
from typing import NamedTuple

from roadie.model.tracks import Track, with_remark


class File(NamedTuple):
    """One song. A tuple, since a hundred thousand are stored and read at a time."""

    folder: int
    """Its folder's place in ROADIE_COLLECTION, as the path differs between machines."""
    path: str
    """Within the folder: the video, the zip or the graphics."""
    sound_name: str | None
    """The sound beside loose graphics."""
    size: int
    title: str
    artist: str | None
    disc: str | None
    youtube_id: str | None
    is_multiplex: bool
    seconds: int | None
    folded_name: str
    stamp: int = 0
    """Changes when the file does, or the sound beside it."""

    def as_track(self, external_id: str) -> Track:
        title = with_remark(self.title, self.disc) if self.disc else self.title
        return Track(external_id, title, self.artist, self.seconds)


class Disk(NamedTuple):
    """What can go missing as a whole: a folder of ROADIE_COLLECTION, or a share below one."""

    folder: int
    within: str
    """How the paths of its files begin."""
    path: str
    is_mount: bool = False
    samples: tuple[File, ...] = ()
    """A worker that can open one of these sees the disk."""

    def holds(self, file: File) -> bool:
        return file.folder == self.folder and file.path.startswith(self.within)


class Sound(StrEnum):
    AUTOMATIC = "automatic"
    BOTH = "both channels"
    LEFT = "left channel"
    RIGHT = "right channel"
    TRACK_1 = "track 1"
    TRACK_2 = "track 2"
    TRACK_3 = "track 3"

    @property
    def track_number(self) -> int | None:
        return int(self[-1]) if self.startswith("track") else None
