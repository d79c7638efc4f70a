"""Turns a video's title into a song's title and artist, with what tells its cut from others in brackets."""

import re
import textwrap
from dataclasses import dataclass, field
from functools import lru_cache

from roadie.model.tracks import split_remarks
from workers.names.parts import Anatomy, Brand, Part, find_brand, has_label, is_backing, take_apart, unknown_words
from workers.names.spelling import FEATURING, any_word, cut_marks, fold, squash, tidy

# Shapes of a whole folded title that put the song first.
_SONG_FIRST_SHAPE = re.compile(r"^karaoke (?!version)\w|\| (?:karaoke version|version karaoke)|\(karaoke songs with")
# Vietnamese, Thai, Japanese, Korean, Indonesian and Filipino karaoke usually has the song first.
_SONG_FIRST_LANGUAGE = re.compile(
    r"[ăđơưĩũ\u1ea0-\u1ef9\u0e00-\u0e7f\u3040-\u30ff]|노래방|(?-i:PH)$"
    r"|\b(?:lirik|nada (?:pria|wanita)|videoke|minus one|opm|pinoy)\b",
    re.IGNORECASE,
)
# Words that are common in song titles and rare in artists' names.
_SONG_WORDS = re.compile(
    any_word(r"""
    i|you|your|me|my|we|us|it|is|are|be|to|in|on|for|this|that|what|when|how|all|not|love|heart|never|without|song
    |yourself|myself|baby|night|tonight|away|again|with|like|do|go|get|so|if|why|can|will|was|have|want|know|let|time
    |(?:some|every|any|no)(?:one|body|thing|where)|forever|always|there|here|where|she|her|him|our|say|tell|feel|come
    |[a-z]+in['’]|[a-z]+['’](?:t|m|re|ll|ve)|(?:it|that|what|let|she|he)['’]s
    |que|te|tu|mi|yo|se|un|una|amor|sin|por|para|ti|voce|nao|eu|meu|minha|uma|je|moi|toi|ich
    |si|como|cuando|quiero|vida|corazon|nada|mis|tus|pra|quem|sem|seu|sua|coracao|amore|che|non|pas|mon|amour|nicht
    |ako|ko|ka|mo|ang|ng|sa|na|ikaw|kita|aku|kau|cinta|hati|yang|yeu|khong""")
)
_SENTENCE_CASE = re.compile(r"[A-Z]\w* (?:\w+ )*[a-z]\w+")
_ARTIST_WORDS = re.compile(
    r"^(?:the \w+s|los \w+|\w+(?: \w+)? e \w+(?: \w+)?)$|^(?:grupo|banda|dj|mc) | [&x] "
    r"|\b(?:band|boys|brothers|sisters|orchestra)$"
)
# A common family name and one or two more characters.
_CHINESE_PERSON = re.compile(
    "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭曾萧蕭田董潘袁蔡蒋蔣杜叶葉苏蘇]"
    "[\u4e00-\u9fff]{1,2}"
)
_PERSON = re.compile(
    any_word(r"""
    adam|alan|alejandro|alicia|amy|ana|andrea|andy|anne|antonio|barry|ben|bill|billy|bob|bobby|bonnie|brian|bruce|bruno
    |bryan|carlos|charlie|chris|christina|dan|daniel|david|dean|diana|don|ed|eddie|elton|eric|frank|gary|george|gloria
    |harry|jack|james|janet|jason|jennifer|jessica|jim|jimmy|joe|john|johnny|jon|jorge|jose|josh|juan|julio|justin|kate
    |katy|keith|kelly|kenny|kim|laura|lewis|linda|luis|luke|marc|marco|maria|mark|martin|michael|miguel|mike|neil|nick
    |nina|olivia|paul|pedro|peter|phil|ray|ricardo|richard|rick|ricky|robbie|robert|roberto|rod|roy|sam|sara|sarah
    |shawn|steve|stevie|taylor|tim|tina|tom|tony|vicente|willie""")
    + r"(?: [a-z'’.]+){1,2}(?:$|,)"
)
_OWN_CHANNEL = re.compile(r"official|oficial|vevo|topic$")
# YouTube makes such a channel for each artist, and its titles are only the songs' own.
OF_RECORDS = " - Topic"

_MAX_MARK_LENGTH = 24
_MAX_REMARKS = 2

_QUOTED = re.compile(r"""["《「『]([^"]+)["》」』]|'(.+)'""")
_BY = re.compile(r"by (?P<artist>.+)", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"\([^()]+\)")
_SONG_THEN_BRACKETS = re.compile(r"(?P<song>[^()]+) \((?P<artist>[^()]+)\)")
_SONG_BY_ARTIST = re.compile(r"(?P<song>.+) by (?P<artist>[^a-z ].*)")
_QUOTED_SONG = (
    re.compile(r'(?P<artist>[^"]+?):? (?P<song>"[^"]+")'),
    re.compile(r'(?P<song>"[^"]+") (?:by )?(?P<artist>[^"(]+)'),
)
# Two names with a doubtful divider: a colon, a tight dash, or a space in Chinese.
_LOOSE_PAIRS = (
    re.compile(r"([^:]+): ([^:]+)"),
    re.compile(r"([^-]+ [^-]+)-([^-]+ [^-]+)"),
    re.compile("([\u4e00-\u9fff]+) ([\u4e00-\u9fff]+)"),
)
# A second "karaoke" suggests that the first is the song's name.
_SONG_CALLED_KARAOKE = re.compile(r"(?P<name> - karaoke) [(\[]karaoke")
# In Vietnamese karaoke, the name after these labels is the arranger's.
_ARRANGEMENT = re.compile(r"tone n|nhac song|beat ")


def song_comes_first(first: Part, second: Part, title: str, channel: str, brand: Brand | None) -> bool | None:
    """Weighs the signs for each order. None when they cancel out."""
    if owns(first.text, channel) or owns(second.text, channel):
        return owns(second.text, channel)
    # Labels follow the song: "Hello (Karaoke) - Adele".
    if has_label(second.gap):
        return True
    if brand and brand.song_first is not None:
        return brand.song_first
    weight = _custom(first, second, title, channel) + _songness(first.text) - _songness(second.text)
    return weight > 0 if weight else None


def sounds_like_a_song(words: str) -> bool:
    return bool(_SONG_WORDS.search(fold(words))) or words.endswith("?")


def sounds_like_an_artist(words: str) -> bool:
    folded = fold(words)
    return bool(_ARTIST_WORDS.search(folded) or _PERSON.match(folded) or _CHINESE_PERSON.fullmatch(words))


def owns(artist: str, channel: str) -> bool:
    """Whether `channel` is this artist's own, as "AdeleVEVO" is."""
    name, channel = squash(artist), squash(channel)
    return channel == name or (channel.startswith(name) and bool(_OWN_CHANNEL.search(channel)))


def _custom(first: Part, second: Part, title: str, channel: str) -> int:
    """What titles of this shape usually do: above zero for the song first, below for the artist first."""
    if FEATURING.search(first.text):
        return -3
    if _SONG_FIRST_SHAPE.search(fold(title)) or second.gap.strip() == "/":
        return 2
    if _SONG_FIRST_LANGUAGE.search(f"{title} {channel}") or second.gap.strip() == ":":
        return 1
    # Short capitals are as often a band: ABBA, AC/DC, BTS.
    if first.text.isupper() and not second.text.isupper() and len(squash(first.text)) > 5:
        return 1
    return -1


def _songness(words: str) -> int:
    if words[0] in '"《「『' or words[0] == words[-1] == "'":
        return 6
    # A guest is credited after a song as often as after an artist.
    words = FEATURING.split(words)[0]
    is_song = sounds_like_a_song(words) or bool(_SENTENCE_CASE.fullmatch(words))
    return 2 * (is_song - sounds_like_an_artist(words))


def suffix(anatomy: Anatomy, song: str, artist: str | None, *, title: str, channel: str, brand: Brand | None) -> str:
    """Known marks, then words that the name left over, then the cut's maker. Empty when there are none."""
    marks = cut_marks(" | ".join(label.text for label in anatomy.labels))
    asides = [*(part for part in anatomy.parts[1:] if part.text not in song), *anatomy.labels]
    remarks = dict.fromkeys(words for aside in asides for words in _remarks(aside, song, artist))
    shown = [_shorten(words) for words in remarks if not re.search(_whole(fold(words)), fold(f"{song}|{channel}"))]
    maker = brand.name if brand else _maker(title, channel, artist)
    listed = ", ".join(filter(None, [*marks, *shown[:_MAX_REMARKS], maker]))
    return f" [{listed}]" if listed else ""


def _remarks(aside: Part, song: str, artist: str | None) -> list[str]:
    """Words that may tell songs or cuts apart. After a bar come slogans, so there only numbered ones count."""
    if not squash(aside.text):
        return []  # As most are, which spares compiling a pattern for each song.
    names = "|".join(_whole(name) for name in (song, artist, "by") if name)
    unknown = unknown_words(re.sub(names, "|", aside.text, flags=re.IGNORECASE))
    return [words for words in unknown if "|" not in aside.gap or re.search(r"\d", words)]


def _whole(words: str) -> str:
    return rf"(?<!\w){re.escape(words)}(?!\w)"


def _maker(title: str, channel: str, artist: str | None) -> str:
    """The brand of a karaoke cut from a channel that isn't in the table: the start of the channel's name."""
    if not is_backing(f"{title} {channel}") or squash(channel) == squash(artist or ""):
        return ""
    return _shorten(re.split(r"[|,(\[\]]| - ", channel)[0].strip(" ."))


def _shorten(words: str) -> str:
    return next(iter(textwrap.wrap(words, _MAX_MARK_LENGTH)), "")


@dataclass(frozen=True)
class Name:
    title: str
    """Never empty. Ends with what tells this cut from others, as in "Zombie [Lower Key, Sing King]"."""
    artist: str | None
    is_guess: bool = field(default=False, compare=False)
    """The two may be the wrong way round."""

    def turned(self) -> "Name":
        title, remarks = split_remarks(self.title)
        return Name(f"{self.artist}{remarks}", title)


@lru_cache(1000)  # A result is read for its name and again for matching, and guests' searches overlap.
def clean_name(raw_title: str, channel: str | None) -> Name:
    """The song that a video's title names. When unsure, it keeps the words and leaves the artist out."""
    title, channel = tidy(raw_title), tidy(channel or "")
    anatomy = take_apart(title, channel)
    if not anatomy.parts:
        return Name(title or "Untitled", None)

    brand = find_brand(title, channel)
    song, artist = _song_and_artist(anatomy, title, channel, brand)
    is_a_record = channel.endswith(OF_RECORDS) and not (anatomy.credit or is_backing(f"{title} {channel}"))
    if is_a_record and (owner := channel.removesuffix(OF_RECORDS)) not in (artist, "Various Artists", "Release"):
        song, artist = _join([anatomy.parts[0], *_dashed(list(anatomy.parts[1:]))]), owner
    song, artist = _unquote(song), artist and _unquote(artist)
    is_sure = not artist or anatomy.credit or f"by {artist}" in title or owns(artist, channel)
    is_guess = not is_sure and (brand is None or brand.song_first is None)
    return Name(song + suffix(anatomy, song, artist, title=title, channel=channel, brand=brand), artist, is_guess)


def _song_and_artist(anatomy: Anatomy, title: str, channel: str, brand: Brand | None) -> tuple[str, str | None]:
    first, *rest = anatomy.parts
    if anatomy.credit:
        return _join([first, *_dashed(rest)]), anatomy.credit
    if not rest and (called := _SONG_CALLED_KARAOKE.search(fold(title))):
        return first.text + title[slice(*called.span("name"))], None
    if not rest or _ARRANGEMENT.search(fold(rest[0].gap)):
        return _read_single(first.text)

    second, *rest = rest
    if _IN_BRACKETS.fullmatch(second.text):
        return _read_single(f"{first.text} {second.text}")
    if by := _BY.fullmatch(second.text) if second.gap.strip() != "-" else None:
        return first.text, by["artist"]
    if not re.search(r"[^\w\s]", second.gap) and second.gap.strip():
        # Only a bare label divides them, as in "Adele Karaoke Hello".
        return _pick_artist(first.text, second.text) or (f"{first.text} {second.text}", None)
    if second.gap.strip() == "-" and _dashed(rest):
        return _join([first, second, *_dashed(rest)]), None

    song_first = song_comes_first(first, second, title, channel, brand)
    if song_first is None:
        return _join([first, second]), None
    return (first.text, second.text) if song_first else (second.text, first.text)


def _read_single(words: str) -> tuple[str, str | None]:
    """Finds an artist in words that no separator divides: `Artist "Song"`, `Song by Artist`, `Song (Artist)`."""
    for pattern in _QUOTED_SONG:
        if match := pattern.fullmatch(words):
            return match["song"], match["artist"]
    match = _SONG_BY_ARTIST.fullmatch(words)
    # Neither "Stand by Me" nor "Step by Step" names an artist.
    if match and not sounds_like_a_song(match["artist"]) and not fold(match["song"]).endswith(fold(match["artist"])):
        return match["song"], match["artist"]
    if (match := _SONG_THEN_BRACKETS.fullmatch(words)) and _is_artist(match["artist"]):
        return match["song"], match["artist"]
    for pattern in _LOOSE_PAIRS:
        if (pair := pattern.fullmatch(words)) and (named := _pick_artist(pair[1], pair[2])):
            return named
    return words, None


def _pick_artist(first: str, second: str) -> tuple[str, str] | None:
    """The song and the artist, if just one of the two plainly names an artist."""
    if _is_artist(first) == _is_artist(second):
        return None
    return (first, second) if _is_artist(second) else (second, first)


def _is_artist(words: str) -> bool:
    return sounds_like_an_artist(words) and not sounds_like_a_song(words)


def _dashed(parts: list[Part]) -> list[Part]:
    """The next part, if only a dash leads to it. After a label or a bar come slogans and signatures."""
    return [part for part in parts[:1] if part.gap.strip() == "-"]


def _join(parts: list[Part]) -> str:
    return " - ".join(part.text for part in parts)


def _unquote(name: str) -> str:
    match = _QUOTED.fullmatch(name)
    return ((match[1] or match[2]).strip() if match else "") or name
