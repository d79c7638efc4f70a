"""Reads a song's name from the path of one of the owner's files."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from roadie.preloads.lines import video_in_name, without_video_id
from workers.names.channels import find_brand
from workers.names.cleaning import Name, clean_name
from workers.names.cuts import cut_marks
from workers.names.filing import article_first, as_spoken, is_filed_as_person, take_disc
from workers.names.labels import describes_upload, has_label, is_all_labels
from workers.names.order import sounds_like_a_song, sounds_like_an_artist
from workers.names.spelling import BRACKETS, tidy

_MULTIPLEX = re.compile(r"(?: - | ?[(\[]|\b)(?<!\bnon.)(?<!\bno )(?:mpx|multiplex)\b[)\]]?", re.IGNORECASE)
_LEFTOVER_EXTENSION = re.compile(r"\.(?:mp[34g]|avi|cdg|mkv|zip)\b", re.IGNORECASE)
# KTV files end with a language and a genre: "artist-title-国语-流行".
_KTV_TAGS = re.compile(r"[-_ ]+(?:[国國粤粵台英日韩韓泰外]|[闽閩]南|客家)[语語](?:[-_ ].*)?$")
_PICTURE_TAG = re.compile(r"mtv|.*高清|演唱[会會]|[现現][场場]版?|wv|wbgv|w?vocals?", re.IGNORECASE)
_TIGHT_DASH = re.compile(r" ?- ?|_")
# Words and signs without which a name needs none of the rules for videos' titles, which are slow.
_MAY_HAVE_LABELS = re.compile(
    r"[|\"•·《「]|[^\x00-\u024f’]|kar[aeo]|videoke|lyric|letra|instrumental|backing|vocal|official|style of|minus"
    r"|(?:famous|popular|performed|popularized) by|\b(?:hd|hq|4k|\d+p|key|version|along)\b",
    re.IGNORECASE,
)
_SHELF = re.compile(
    r"^.{0,3}$|\d|^\w ?- ?\w$|kara?oke|\b(?:songs?|music|videos?|downloads?|cdg|new|misc|various|unsorted|hits|pop|rock"
    r"|country|christmas|duets?|disney|party|collection|favou?rites|english|spanish|oldies|youtube|zips?|other)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FileName:
    title: str
    """Never empty."""
    artist: str | None
    disc: str | None
    youtube_id: str | None
    is_multiplex: bool
    """Whether the path says that the singer is on one stereo channel."""


def name_of_file(relative_path: str) -> FileName:
    """The song in a file, whose path is given from the collection's folder, with slashes and its extension."""
    *folders, file = unicodedata.normalize("NFC", relative_path).split("/")
    stem = file.rpartition(".")[0] or file
    video = video_in_name(stem)
    words = without_video_id(stem) if video else stem
    if " " not in words or "_-_" in words:
        words = words.replace("_", " ")
    words, marks = _MULTIPLEX.subn("", tidy(_LEFTOVER_EXTENSION.sub("", words)))
    is_multiplex = bool(marks or (folders and _MULTIPLEX.search(folders[-1].replace("_", " "))))

    words, disc = (words, None) if video else take_disc(words.strip(" -"))
    name = clean_name(words, None) if video and words else _read(words, folders, has_disc=bool(disc))
    title = name.title or tidy(stem) or "Untitled"
    return FileName(title, name.artist or None, disc, video.id if video else None, is_multiplex)


def _read(words: str, folders: list[str], *, has_disc: bool) -> Name:
    words, is_ktv = _KTV_TAGS.subn("", words)
    bare, marks = _without_asides(words)
    fields = [field.strip() for field in bare.split(" - ") if field.strip()]
    if len(fields) == 1:
        fields = _split_tight(fields[0], folders, is_expected=has_disc or bool(is_ktv))
    if not fields:
        return Name("", None)

    is_download = bare != words and " - " in words and _is_video_title(words) and not has_disc
    if is_download or (
        _MAY_HAVE_LABELS.search(bare) and (has_label(bare) or re.search(r'(?i)["|《「]| by |style of', bare))
    ):
        name = clean_name(words, None)
        return Name(name.title, as_spoken(name.artist) if name.artist else None)

    first, *rest = fields
    if not rest:
        artist, song = _folder_artist(folders), first
    elif len(rest) == 1 and _song_is_first(first, rest[0], folders):
        artist, song = rest[0], first
    else:
        artist, song = first, " - ".join(rest)
    return Name(article_first(song) + (f" [{', '.join(marks)}]" if marks else ""), artist and as_spoken(artist))


def _without_asides(words: str) -> tuple[str, list[str]]:
    """The words without brackets that describe the file, and what those say about the cut."""
    marks: list[str] = []
    for aside in BRACKETS.findall(words):
        if (found := _marks_in(aside)) is not None:
            words = words.replace(aside, "")
            marks += found
    return " ".join(words.split()), marks


@lru_cache(maxsize=1024)
def _marks_in(aside: str) -> tuple[str, ...] | None:
    """None for brackets that belong to the name."""
    inside = aside[1:-1].strip()
    if not (aside[0] == "[" or describes_upload(inside) or _PICTURE_TAG.fullmatch(inside)):
        return None
    return tuple(cut_marks(aside))


def _is_video_title(words: str) -> bool:
    """Whether a brand signs it, or a label follows the song as in "Jolene (Karaoke) - Dolly Parton"."""
    return any(map(_is_signed, BRACKETS.findall(words))) or "karaoke) - " in words.lower()


@lru_cache(maxsize=1024)
def _is_signed(aside: str) -> bool:
    return find_brand(aside, "") is not None


def _split_tight(words: str, folders: list[str], *, is_expected: bool) -> list[str]:
    """Splits at a dash without spaces, unless it may be that of "Ob-La-Di"."""
    fields = _TIGHT_DASH.split(words, maxsplit=1)
    if len(fields) == 2 and all(fields):
        is_pair = words.count("-") <= 1 and (" " in words or not words.isascii())
        if is_expected or is_pair or _is_folder(fields[0], folders):
            return fields
    return [words]


def _song_is_first(first: str, second: str, folders: list[str]) -> bool:
    """Collections put the artist first so often that one weak sign, as in "Take That", doesn't turn them."""
    if _is_folder(first, folders) != _is_folder(second, folders):
        return _is_folder(second, folders)
    if is_filed_as_person(first) or is_filed_as_person(second):
        return not is_filed_as_person(first) and not sounds_like_an_artist(first)
    return sounds_like_an_artist(second) and not sounds_like_a_song(second) and sounds_like_a_song(first)


def _is_folder(name: str, folders: list[str]) -> bool:
    return any(name.casefold() == folder.casefold() for folder in folders[-2:])


def _folder_artist(folders: list[str]) -> str | None:
    """The file's folder, unless it is a shelf such as "Christmas" or "A-E"."""
    folder = tidy(folders[-1].replace("_", " ")) if folders else ""
    is_short_name = not folder.isascii() and len(folder) > 1 and not re.search(r"\d|歌|曲|[语語]", folder)
    return folder if (is_short_name or not _SHELF.search(folder)) and not is_all_labels(folder) else None
