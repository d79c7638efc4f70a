"""One of the owner's karaoke files, and the sounds that it may have."""

from enum import StrEnum
from typing import NamedTuple

from roadie.model.name_search import folded_name
from roadie.model.tracks import Track, with_remark, without_remark

FILE_PREFIX = "file."


class File(NamedTuple):
    """One song. A tuple, since a hundred thousand are stored and read at a time."""

    folder: int
    """Its folder's place in ROADIE_COLLECTION, as the path differs between machines."""
    path: str
    """Within the folder: the video, the zip or the graphics."""
    beside: str | None
    """The name of the sound beside loose graphics, or of the subtitles beside a video."""
    size: int
    title: str
    artist: str | None
    disc: str | None
    youtube_id: str | None
    is_multiplex: bool
    seconds: int | None
    folded_name: str
    stamp: int = 0
    """Changes when the file does, or the one beside it."""
    is_title_first: bool | None = None
    """In its path. None unless its two names come from there."""
    side: str | None = None
    """The `Sound` that has the music, by a KTV name's mark."""

    @property
    def own_steps(self) -> tuple[str, ...]:
        """What making its song takes, beyond converting it."""
        has_subtitles = self.beside and not self.path.lower().endswith(".cdg")
        return (*["words"] * bool(has_subtitles), *[f"marked {self.side}"] * bool(self.side))

    @property
    def within(self) -> str:
        """Its folder, with a slash at the end."""
        return self.path[: self.path.rfind("/") + 1]

    def as_track(self, external_id: str) -> Track:
        title = with_remark(self.title, self.disc) if self.disc else self.title
        return Track(external_id, title, self.artist, self.seconds)

    def named(self, track: Track) -> "File":
        """Under the name that the owner gave it."""
        title = without_remark(track.title, self.disc) if self.disc else track.title
        disc = self.disc if title != track.title else None
        return self._replace(title=title, artist=track.artist, disc=disc, is_title_first=None).refolded()

    def refolded(self) -> "File":
        return self._replace(folded_name=folded_name(self.as_track(""), self.path.split("/")[:-1]))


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
    TRACK_4 = "track 4"
    TRACK_5 = "track 5"
    TRACK_6 = "track 6"

    @property
    def track_number(self) -> int | None:
        return int(self[-1]) if self.startswith("track") else None

    def id_for(self, file_id: str) -> str:
        """The file with this sound whatever the owner has chosen, so that they can hear each."""
        return f"{file_id}-{self.name.lower()}"


def file_and_sound(source_id: str) -> tuple[str, Sound | None]:
    file_id, _, name = source_id.rpartition("-")
    sound = Sound.__members__.get(name.upper()) if file_id.startswith(FILE_PREFIX) else None
    return (file_id, sound) if sound else (source_id, None)
