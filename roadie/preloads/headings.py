"""What a column's heading says that it holds."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto


class Meaning(Enum):
    DETAIL = auto()  # Makes no difference to what is sung.
    REMARK = auto()  # Might.
    KEY = auto()
    LINK = auto()
    TITLE = auto()
    ARTIST = auto()
    TITLE_AND_ARTIST = auto()
    SINGER = auto()  # The artist in a songbook, and a guest on a sign-up sheet.
    GUEST = auto()
    BY = auto()
    NAME = auto()  # The title in iTunes, and a guest beside "Song".
    UNKNOWN = auto()


# In order of precedence, so that "Album Artist" is no artist and "Requested by" is a guest. Accents don't count.
_VOCABULARY = {
    Meaning.DETAIL: """album albums genre year date time timestamp duration length composer writer written playlist
        email phone isrc uri number count rating language jahr datum dauer año année fecha альбом アルバム""",
    Meaning.REMARK: "note notes comment comments remarks version bemerkung kommentar notas comentarios commentaire",
    Meaning.KEY: "key pitch transpose semitones tonart tono tonalité",
    Meaning.LINK: "id url link links enlace lien",
    Meaning.TITLE: """title titles song songs track tune título titre titel titolo canción chanson música lied
        canzone brano morceau faixa liedje låt tytuł utwór piosenka şarkı kappale bài lagu название песня трек
        曲 歌名 タイトル 제목 노래 곡""",
    Meaning.ARTIST: """artist artists band artista artistas artiste interpret interpreten intérprete künstler
        artiest wykonawca sanatçı esittäjä grupo groupe исполнитель артист アーティスト 艺人 藝人 아티스트
        歌手 原唱 가수 sĩ penyanyi""",
    Meaning.SINGER: """singer performer who sung sings sänger chanteur cantante cantor zanger""",
    Meaning.GUEST: "your you guest requester requested added submitted chosen first last table dein tu votre",
    Meaning.BY: "by original originally",
    Meaning.NAME: "name names nombre nom nome naam namn navn imię имя tên 名前",
}
# Words that can stand in a heading, and don't say what it is.
_FILLERS = "s n of and or request wunsch choice video youtube performed made famous de la del du l da do ca hát"
# Titles only where nothing else is said: "What would you like to sing?", but not "Which key do you sing in?".
_WISHES = "sing singing singen cantar chanter request wish wunsch"
_COMPOUND = re.compile(r"(?<=[a-z]{3})(name|title|titel|wunsch|link|url|(?<=video)id|(?<=youtube)id)$")


@dataclass(frozen=True)
class Heading:
    meaning: Meaning
    words: frozenset[str]
    is_plain: bool
    """Whether every word is one that headings use, which "Zac Brown Band" fails."""

    @property
    def names_song(self) -> bool:
        return self.is_plain and self.meaning in (Meaning.TITLE, Meaning.ARTIST, Meaning.TITLE_AND_ARTIST, Meaning.LINK)


def _words(text: str) -> list[str]:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    words = re.findall(r"[a-z]+|[^\W_a-z]+", unicodedata.normalize("NFC", letters))
    return [part for word in words for part in _COMPOUND.split(word) if part]


_MEANINGS = {word: meaning for meaning, text in _VOCABULARY.items() for word in _words(text)}
_PLAIN = {*_MEANINGS, *_words(_FILLERS)}
# These scripts put no spaces between words.
_UNSPACED = re.compile("|".join(word for word in _MEANINGS if word >= "\u3000"))


def read_heading(cell: str) -> Heading:
    words = frozenset(word for run in _words(cell[:120]) for word in (len(run) < 9 and _UNSPACED.findall(run)) or [run])
    said = {_MEANINGS[word] for word in words if word in _MEANINGS}
    if Meaning.TITLE in said and said & {Meaning.DETAIL, Meaning.REMARK, Meaning.KEY, Meaning.LINK} and len(words) > 4:
        said &= {Meaning.TITLE, Meaning.ARTIST}  # A form's question, which may go on to ask for a link or a key.
    if Meaning.SINGER in said and Meaning.GUEST in said:
        said.remove(Meaning.SINGER)
    elif Meaning.SINGER in said and Meaning.BY in said and "sung" not in words:
        said.add(Meaning.ARTIST)  # "Original singer", "Who is it by?"
    if words & set(_WISHES.split()) and not said & {Meaning.ARTIST, Meaning.NAME} and "who" not in words:
        said.add(Meaning.TITLE)
    meaning = next((meaning for meaning in _VOCABULARY if meaning in said), Meaning.UNKNOWN)
    if meaning is Meaning.TITLE and said & {Meaning.ARTIST, Meaning.SINGER}:
        meaning = Meaning.TITLE_AND_ARTIST
    return Heading(meaning, words, is_plain=meaning is not Meaning.UNKNOWN and words <= _PLAIN)
