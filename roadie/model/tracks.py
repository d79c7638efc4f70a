"""A song's id and description, and what a recipe is made of."""

import re
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from roadie.base.text import song_name
from roadie.model.purposes import Pool

_YOUTUBE_ID = re.compile(r"[A-Za-z0-9_-]{11}")
_OTHER_SOURCE_ID = re.compile(r"[a-z]{1,16}\.[A-Za-z0-9_-]{1,64}")
_CAPITALS_AS_BITS = "".join("1" if chr(code).isupper() else "0" for code in range(128))
WORDS_FROM_INSIDE = "words from its own track"
"""A step that no scan can foresee. The fingerprint stands for it."""


@dataclass(frozen=True)
class Recipe:
    """What a song was made from, and how."""

    source: str
    """The id of a video, or of one of the owner's files."""
    fingerprint: int = 0
    """Of the file as it was then, if that is known."""
    steps: tuple[str, ...] = ()

    def then(self, *steps: str) -> "Recipe":
        return replace(self, steps=(*self.steps, *steps))

    def differs_from(self, other: "Recipe") -> bool:
        """A download is as good as a file that carries its id, unless a sound was chosen for that file."""
        is_comparable = self.source == other.source and bool(self.fingerprint and other.fingerprint)
        ours, theirs = ([step for step in it.steps if step != WORDS_FROM_INSIDE] for it in (self, other))
        return ours != theirs or (is_comparable and self.fingerprint != other.fingerprint)


@dataclass(frozen=True)
class Track:
    """A song in the library, or a search result that may become one."""

    external_id: str
    title: str
    artist: str | None = None
    duration_seconds: int | None = None
    thumbnail_url: str | None = None
    size_bytes: int = 0
    added_at: float = 0
    recipe: Recipe | None = None

    @property
    def name(self) -> str:
        return song_name(self.artist, self.title)

    def for_letsdj(self) -> dict[str, object]:
        fields = {
            "externalId": self.external_id,
            "title": self.title,
            "artist": self.artist,
            "durationSeconds": self.duration_seconds,
            "thumbnailUrl": self.thumbnail_url,
        }
        return {name: value for name, value in fields.items() if value is not None}


TRACK_JSON = TypeAdapter(Track)


def is_youtube_id(text: str) -> bool:
    return _YOUTUBE_ID.fullmatch(text) is not None


def is_external_id(text: str) -> bool:
    return is_youtube_id(text) or _OTHER_SOURCE_ID.fullmatch(text) is not None


def file_stem(external_id: str) -> str:
    """The id, then a bit mask of its capitals, which keeps names distinct on a case-insensitive disk."""
    if not is_external_id(external_id):
        raise ValueError(f"not a song id: {external_id[:80]!r}")
    capitals = int(external_id[::-1].translate(_CAPITALS_AS_BITS), 2)
    return f"{external_id}.{capitals:x}"


def id_of_stem(stem: str) -> str | None:
    external_id = stem.rpartition(".")[0]
    return external_id if is_external_id(external_id) and file_stem(external_id) == stem else None


def split_remarks(title: str) -> tuple[str, str]:
    """The song's own title, and the brackets at its end, with the space before them."""
    start = title.rfind(" [") if title.endswith("]") else -1
    return (title[:start], title[start:]) if start > 0 else (title, "")


def with_remark(title: str, remark: str) -> str:
    """In the brackets at the title's end, which tell cuts apart."""
    return f"{title[:-1]}, {remark}]" if title.endswith("]") else f"{title} [{remark}]"


def without_remark(title: str, remark: str) -> str:
    ending = f", {remark}]"
    return f"{title.removesuffix(ending)}]" if title.endswith(ending) else title.removesuffix(f" [{remark}]")


@dataclass(frozen=True, kw_only=True)
class Step:
    """A change that makes a new song of another."""

    name: str
    """It begins the new song's id, as in "key.down2"."""
    remark: str
    rewords: tuple[str, str] | None = None
    """A last remark of the song before that is no longer true, and what stands for it."""
    asked_as: str
    """The words at the end of a search that ask for it."""
    pool: Pool | None = None

    def id_after(self, external_id: str) -> str:
        return f"{self.name}-{external_id.replace('.', '-')}"

    def applied_to(self, track: Track) -> Track:
        title = with_remark(_reworded(track.title, *self.rewords) if self.rewords else track.title, self.remark)
        recipe = track.recipe and track.recipe.then(self.name)
        return replace(track, external_id=self.id_after(track.external_id), title=title, recipe=recipe)

    def title_before(self, title: str) -> str:
        title = without_remark(title, self.remark)
        return _reworded(title, *reversed(self.rewords)) if self.rewords else title


def _reworded(title: str, old: str, new: str) -> str:
    return title if (bare := without_remark(title, old)) == title else with_remark(bare, new)
