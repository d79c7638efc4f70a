"""Reads a song's name from the path of one of the owner's files, as collections file their songs."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from roadie.model.own_files import Sound
from roadie.model.tracks import split_remarks, with_remark
from roadie.model.voices import GUIDE_VOCAL, ORIGINAL
from roadie.preloads.lines import video_in_name, without_video_id
from workers.names.cleaning import Name, clean_name, sounds_like_a_song, sounds_like_an_artist
from workers.names.parts import describes_upload, find_brand, has_label, is_all_labels, is_backing
from workers.names.spelling import BRACKETS, cut_marks, tidy

# Letters and a number are as often a band (UB40, Blink-182), so a code needs a track or a longer number.
_CODE = r"[a-z]{1,10}-?\d{1,7}[a-z]{0,3}(?:-\d{1,4}[a-z]?){1,2}|[a-z]{1,8}-?\d{4,9}|[a-z]{1,8}-?0\d\d|\d{5,9}"
_CODE_AND_TRACK = r"[a-z]{1,8} ?\d{3,7}(?: - |[ -])\d\d"
_OPENING_CODE = re.compile(
    rf"[\[(]?({_CODE_AND_TRACK}(?= - )|{_CODE})(?:[\])] ?-? ?| ?- ?| (?=.* - ))(?=\D|.*-)", re.IGNORECASE
)
_CLOSING_CODE = re.compile(rf"(?: - | ?[\[(])({_CODE})[\])]?$", re.IGNORECASE)
# Among three names, a looser shape will do.
_CODE_FIELD = re.compile(r"[A-Z]{1,8}[ -]?\d{2,7}|\d{3,7}(?:-\d{1,3})?")
_TRACK = re.compile(r"(?:track ?)?\d{1,3}(?:\. | - (?=.* - ))|0\d(?: - | ?[-.]| )|\d-\d\d (?:- )?", re.IGNORECASE)
_ARTICLES = "the|an?|ang|los|las|les|el|la|le|il|der|das"
_ARTICLE = re.compile(rf"(.+), ?({_ARTICLES})((?: [(\[&].*| (?:and|with|feat|ft)\b.*)?)", re.IGNORECASE)
_PARTNER = re.compile(r"( (?:&|\+|and|with|w/?|feat\.?|featuring|ft\.?|vs\.?) )", re.IGNORECASE)
_FAMILY_NAME_FIRST = re.compile(
    r"((?:(?:van|von|de|del|di|la|le|st\.?|mc) )?[^\s,\d]+(?: [js]r\.?)?), ?([^\s,\d]+(?: [^\s,\d]+)?)", re.IGNORECASE
)

_MULTIPLEX = re.compile(r"(?: - | ?[(\[]|\b)(?<!\bnon.)(?<!\bno )(?:mpx|multiplex)\b[)\]]?", re.IGNORECASE)
_LEFTOVER_EXTENSION = re.compile(r"\.(?:mp[34g]|avi|cdg|mkv|zip)\b", re.IGNORECASE)
_HAN = re.compile("[\u3400-\u9fff]")
# Beside the names, a KTV file has its number, its language, its genre and the side that has the music.
_LANGUAGE = "(?:[国國粤粵台英日韩韓泰外客]|[闽閩]南|客家)[语語]?"
_KTV_TAG = re.compile(
    rf"\d{{5,7}}|{_LANGUAGE}(?<=[语語])|v[lr0-5]|[lr左右男女]|流行|情歌(?:对唱|對唱)|合唱|民歌|经典|經典|[摇搖][滚滾]|[儿兒]歌|其[他它]",
    re.IGNORECASE,
)
_KTV_ASIDE = re.compile(rf" ?[(（\[](?:{_LANGUAGE}|v[lr0-5]|[lr左右])[)）\]]", re.IGNORECASE)
_KTV_SIDE = re.compile(r"(?<=[-_ (（\[])(v[lr3-5]|[lr左右])(?=[-_)）\]]|$)", re.IGNORECASE)
# In CrazyKTV's player, the marked side is the accompaniment.
_SIDES = {
    **dict.fromkeys("l左", Sound.LEFT),
    **dict.fromkeys("r右", Sound.RIGHT),
    **{number: Sound(f"track {number}") for number in "345"},
}
_OFFICIAL = re.compile(
    r"\boff?icial|vevo\b|music video|lyrics? video|\((?:lyrics|audio|original|m/?v)\)", re.IGNORECASE
)
_CLOSING_VOCAL = re.compile(r"(?<!\bno)(?<!out)(?<!\boff) vocals?$", re.IGNORECASE)
_SINGERS_FOLDER = re.compile(r"(?:w(?:ith)?[-_/ ]?)?(?:guide |lead )?vocals?(?: versions?)?", re.IGNORECASE)
_ONLY_A_NUMBER = re.compile(rf"(?:(?:{_CODE}|{_CODE_FIELD.pattern})[-_ ]*)?(?:(?:track|trk)[-_ ]?)?\d*", re.IGNORECASE)
_PICTURE_TAG = re.compile(r"mtv|.*高清|演唱[会會]|[现現][场場]版?|w?v|vr|vox|demo|guide", re.IGNORECASE)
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


def take_disc(name: str) -> tuple[str, str | None]:
    """The name without its track number and disc code, and that code."""
    if found := _OPENING_CODE.match(name):
        return _without_track(name[found.end() :]), found[1].replace(" - ", "-")
    name = _without_track(name)
    if (found := _CLOSING_CODE.search(name)) and (" - " in name[: found.start()] or not found[1][-5:].isdigit()):
        return name[: found.start()], found[1]
    fields = name.split(" - ")
    for place in (0, 1, 2) if len(fields) == 3 else ():
        if place != 1 and _CODE_FIELD.fullmatch(fields[place]):
            disc = fields.pop(place)
            return " - ".join(fields), disc
    return name, None


def article_first(name: str) -> str:
    """Turns "Way We Were, The" round."""
    found = "," in name and _ARTICLE.fullmatch(name)
    return f"{found[2]} {found[1]}{found[3]}" if found else name


def as_spoken(artist: str) -> str:
    """Turns "Knight, Gladys & The Pips" round."""
    if "," not in artist:
        return artist
    names = _PARTNER.split(artist)
    # "Earth, Wind & Fire" is a list.
    if len(names) == 3 and names[1].lower() in (" & ", " and ") and not re.search("[ ,]", names[2]):
        return article_first(artist)
    return "".join(_given_name_first(article_first(name)) for name in names)


def is_filed_as_person(name: str) -> bool:
    """Whether `name` is like "Murs, Olly", and unlike "Monday, Monday" or "Help Me, Rhonda"."""
    found = "," in name and _FAMILY_NAME_FIRST.fullmatch(article_first(_PARTNER.split(name)[0]))
    if not found or found[1] == found[2] or re.match(r"(?i)(?:hello|hey|goodbye|oh|yes|no|sorry),", name):
        return False
    return sounds_like_an_artist(f"{found[2]} {found[1]}") or not sounds_like_a_song(name)


def _given_name_first(name: str) -> str:
    found = _FAMILY_NAME_FIRST.fullmatch(name)
    return f"{found[2]} {found[1]}" if found and not found[2].lower().startswith(("the ", "jr", "sr")) else name


def _without_track(name: str) -> str:
    found = _TRACK.match(name)
    return name[found.end() :] if found else name


@dataclass(frozen=True)
class FileName:
    title: str
    """Never empty."""
    artist: str | None
    disc: str | None
    youtube_id: str | None
    is_multiplex: bool
    """Whether the path says that the singer is on one stereo channel."""
    is_title_first: bool | None = field(default=None, compare=False)
    side: str | None = None


def name_of_file(relative_path: str, is_title_first: bool | None = None) -> FileName:
    """The song in a file, whose path is given from the collection's folder, with slashes and its extension."""
    *folders, file = unicodedata.normalize("NFC", relative_path).split("/")
    stem = file.rpartition(".")[0] or file
    video = video_in_name(stem)
    words = without_video_id(stem) if video else stem
    mark = _KTV_SIDE.findall(words) if _HAN.search(words) or words[-3:].upper() in ("_VL", "_VR") else []
    side = _SIDES[mark[-1].lower().removeprefix("v")] if mark else None
    words = _without_ktv_tags(words.removesuffix(f"_{mark[-1]}") if mark else words)
    if " " not in words or "_-_" in words:
        words = words.replace("_", " ")
    words, marks = _MULTIPLEX.subn("", tidy(_LEFTOVER_EXTENSION.sub("", words)))
    is_multiplex = bool(marks or (folders and _MULTIPLEX.search(folders[-1].replace("_", " "))))

    words, disc = (words, None) if video else take_disc(words.strip(" -"))
    if words and (video or _is_download(words, has_disc=bool(disc))):
        name, is_title_first = _read_as_video(words, is_title_first)
    else:
        name, is_title_first = _read(words, folders, is_title_first, has_disc=bool(disc))
    title = name.title or tidy(stem) or "Untitled"
    # In a KTV name, "MV" only says what the picture shows.
    is_video = not (disc or file.lower().endswith((".cdg", ".zip")) or (_HAN.search(words) and "ficial" not in words))
    if is_video and _OFFICIAL.search(words) and not is_backing(words):
        title = with_remark(title, ORIGINAL)
    elif any(map(_SINGERS_FOLDER.fullmatch, folders)) and GUIDE_VOCAL not in title:
        title = with_remark(title, GUIDE_VOCAL)
    return FileName(title, name.artist or None, disc, video.id if video else None, is_multiplex, is_title_first, side)


def says_nothing(name: FileName) -> bool:
    """As when a path has only a disc's number and a track's."""
    return bool(_ONLY_A_NUMBER.fullmatch(name.title)) and (not name.artist or not name.title.isdigit())


def _without_ktv_tags(words: str) -> str:
    """What is left of "200017_台語_江蕙_家後_VL" is the artist and the title."""
    if not _HAN.search(words):
        return words
    words = _KTV_ASIDE.sub("", words)
    fields = re.split(" - " if " - " in words else " ?[-_] ?", words)
    names = [it for it in fields if it and not _KTV_TAG.fullmatch(it)]
    if len(names) > 2 and fields[-2].endswith(("语", "語")):
        names.pop()  # A genre.
    return " - ".join(names) or words


def _is_download(words: str, *, has_disc: bool) -> bool:
    bare = _without_asides(words)[0] if "(" in words or "[" in words else words
    if bare != words and " - " in words and _is_video_title(words) and not has_disc:
        return True
    return bool(_MAY_HAVE_LABELS.search(bare) and (has_label(bare) or re.search(r'(?i)["|《「]| by |style of', bare)))


def _read_as_video(words: str, is_title_first: bool | None) -> tuple[Name, bool | None]:
    name = clean_name(words, None)
    order = words.find(split_remarks(name.title)[0]) < words.find(name.artist or "") if name.is_guess else None
    if order is not None and is_title_first not in (None, order):
        name, order = name.turned(), is_title_first
    return Name(name.title, name.artist and as_spoken(name.artist)), order


def _read(words: str, folders: list[str], is_title_first: bool | None, *, has_disc: bool) -> tuple[Name, bool | None]:
    bare, marks = _without_asides(_CLOSING_VOCAL.sub(" (vocal)", words) if "ocal" in words else words)
    fields = [it.strip() for it in bare.split(" - ") if it.strip()]
    if len(fields) == 1:
        fields = _split_tight(fields[0], folders, is_expected=has_disc)
    if len(fields) > 2 and (last := _marks_in(f"({fields[-1]})")):
        fields, marks = fields[:-1], [*marks, *last]
    if not fields:
        return Name("", None), None
    first, *rest = fields
    if not rest:
        artist, song, is_title_first = _folder_artist(folders), first, None
    else:
        if is_title_first is None:
            is_title_first = len(rest) == 1 and _song_is_first(first, rest[0], folders)
        artist, song = (rest[-1], " - ".join(fields[:-1])) if is_title_first else (first, " - ".join(rest))
    title = article_first(song) + (f" [{', '.join(marks)}]" if marks else "")
    return Name(title, artist and as_spoken(artist)), is_title_first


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
