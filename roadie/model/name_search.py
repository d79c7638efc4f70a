"""The one way of comparing what someone typed with names, fast enough for a hundred thousand."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum, auto
from functools import cache, lru_cache
from heapq import nsmallest
from itertools import chain, islice
from typing import NamedTuple

from anyascii import anyascii
from opencc import OpenCC
from rapidfuzz import process
from rapidfuzz.distance import OSA

from roadie.base.text import one_line
from roadie.model.tracks import Track, split_remarks

_PLAIN_LETTERS = str.maketrans(
    # Letters that Unicode doesn't take apart into a plain letter and an accent.
    dict(zip("đðøłħŧıŋə", "ddolhtine", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th", "&": " and ", "＆": " and "}
    | dict.fromkeys("'’‘`´ʻʼ", "")
    | {chr(katakana): chr(katakana - 0x60) for katakana in range(0x30A1, 0x30F7)}
)
# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. In other scripts a mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_SIGNS_AS_LETTERS = {"!": "i", "$": "s"}
_SIGN_IN_WORD = re.compile(r"(?<=[a-z])[!$](?=[a-z])")
_NOT_ALPHANUMERIC = re.compile(r"[^\w\s]|_")
_NUMBER = re.compile(r"\d+|\b(?:i[ivx]+|[vx][iv]*)\b")

_HAN = re.compile("[\u3400-\u9fff]")
_SYLLABLE = re.compile("(?<=[a-z])(?=[A-Z])")
_DECADE = re.compile(r"\b(?:19|20)(\d0s)\b")
_ASIDE = re.compile(r"\([^()\d]*\)| (?:ft|feat|featuring)\b.*", re.IGNORECASE)
_DIVIDERS = {"|", "/", ":"}
# Not "king" or "thing".
_DROPPED_G = re.compile(r"([aeiou]\w*in|\wyin)g\b")
_VERBS = ("do", "does", "did", "is", "are", "was", "were", "has", "have", "could", "would", "should")
_IN_FULL = {
    **{f"{verb}nt": f"{verb} not" for verb in _VERBS},
    **{f"{who}s": f"{who} is" for who in ("it", "that", "what", "she", "he", "there", "here", "who", "where")},
    **{f"{who}re": f"{who} are" for who in ("you", "we", "they")},
    **{f"{who}ve": f"{who} have" for who in ("i", "you", "we", "they")},
    **{f"{who}ll": f"{who} will" for who in ("i", "you", "we", "they", "it", "that")},
}
_IN_FULL |= {"cant": "can not", "cannot": "can not", "wont": "will not", "im": "i am", "id": "i would", "n": "and"}
_IN_FULL |= {"wanna": "want to", "gonna": "goin to", "gotta": "got to", "gimme": "give me", "lets": "let us"}
_IN_FULL |= {"til": "until", "till": "until", "cause": "because", "cuz": "because", "lil": "little", "ol": "old"}
_SHORTHANDS = {" o": " of", " u": " you", " 2 u": " to you", " 4 u": " for you"}
_SHORTHAND = re.compile(r" (?:o(?= )|(?:[24] )?u\b)")
# People add these and leave them out.
_OPTIONAL = {"and", "the", "by", "ft", "feat"}
_MOST_WORDS = 12
# For each letter typed, up to so many.
_MOST_READ, _LETTERS_OF_A_NAME = 200, 20
_FEW = 500  # The words of so few names are quicker to go through than the whole vocabulary.
# From here on, scripts may not show where their words begin, as Chinese and Japanese don't.
_UNSPACED = "\u0e00"


def plain_words(text: str) -> list[str]:
    """In lower case, without accents or punctuation. P!nk is "pink", and each contraction has one spelling."""
    if text.isascii():
        bare = text.lower().replace("'", "").replace("`", "").replace("&", " and ")
    else:
        text = _to_simplified()(one_line(text)) if _HAN.search(text) else text
        text = text.translate(_PLAIN_LETTERS)  # Before a lone accent can come apart into a space.
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
        bare = unicodedata.normalize("NFC", bare)
    words = " ".join(map(_spelt_plainly, bare.replace(" + ", " and ").split()))
    return _SHORTHAND.sub(lambda found: _SHORTHANDS[found[0]], words).split()


@lru_cache(4096)
def _spelt_plainly(word: str) -> str:
    if not word.isalnum():
        word = _SIGN_IN_WORD.sub(lambda sign: _SIGNS_AS_LETTERS[sign[0]], word)
        word = _NOT_ALPHANUMERIC.sub(_space_unless_mark, word)
    if "ing" in word:
        word = _DROPPED_G.sub(r"\1", word)
    return " ".join([_IN_FULL.get(it, it) for it in word.split()])


@cache
def _to_simplified() -> Callable[[str], str]:
    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def _space_unless_mark(found: re.Match[str]) -> str:
    return found[0] if unicodedata.category(found[0]) in ("Mn", "Mc") else " "


def allowed_typos(word: str) -> int:
    """In a short word or a number, another letter makes another word."""
    return 0 if len(word) < 4 or _NUMBER.search(word) else 1 if len(word) < 7 else 2


def typos_between(typed: Sequence[str], name: Sequence[str]) -> int | None:
    """None if they are different names. Spaces don't count, as Korean and AC/DC are typed with and without."""
    ours, theirs = "".join(typed), "".join(name)
    if ours == theirs:
        return 0 if ours else None
    if _NUMBER.findall(" ".join(typed)) != _NUMBER.findall(" ".join(name)):
        return None
    if (typos := OSA.distance(ours, theirs, score_cutoff=3)) > min(len(theirs) // 4, 3):
        return None
    if len(typed) != len(name):
        return typos if typos <= (len(theirs) >= 8) else None
    return typos if all(map(_is_alike, typed, name)) else None


def _is_alike(typed: str, word: str) -> bool:
    return OSA.distance(typed, word) <= allowed_typos(max(typed, word, key=len)) or sorted(typed) == sorted(word)


def folded(text: str) -> str:
    return " ".join(plain_words(text))


@lru_cache(2048)
def bare_name(name: str) -> str:
    """Folded, and without what differs between two copies of one song: a guest, a subtitle, or "the"."""
    return _without_article(folded(_ASIDE.sub(" ", name)) or folded(name))


def _without_article(words: str) -> str:
    return words.removeprefix("the ")


def song_of(track: Track) -> str:
    """The same for every version of a song."""
    return f"{bare_name(track.artist or '')} | {bare_name(split_remarks(track.title)[0]) or track.title.strip('|/:')}"


def in_latin_letters(text: str) -> str:
    """Chinese as pinyin, with a space after each syllable."""
    return _SYLLABLE.sub(" ", anyascii(text))


def folded_name(track: Track, folders: Iterable[str] = ()) -> str:
    """What a search holds of a version, as "artist | title / other words : folders". It is worth storing."""
    song, name = song_of(track), track.name
    # Most names are all in `song`, but for their remarks.
    words = plain_words(name if _ASIDE.search(name) or not name.isascii() else split_remarks(name)[1])
    if not name.isascii() and not "".join(words).isascii():
        words += plain_words(in_latin_letters(" ".join(words)))
    known = set(song.split())
    other = " ".join(word for word in dict.fromkeys(words) if word not in known)
    shelves = (
        it for it in map(_folded_folder, folders) if f" {it} " not in f" {other} " and not song.startswith(f"{it} |")
    )
    return f"{song} / {other} : {' '.join(shelves)}"


@lru_cache(256)
def _folded_folder(name: str) -> str:
    return _DECADE.sub(r"\g<0> \1", folded(name))


def artist_and_title(name: str) -> tuple[str, str]:
    """Of a `folded_name`."""
    artist, _, title = name.partition(" /")[0].partition("| ")
    return artist.strip(), title


class Fit(IntEnum):
    """What a search's words are to a song."""

    TITLE = auto()  # With or without the artist.
    ARTIST = auto()
    FOLDER = auto()
    PHRASE = auto()
    WORDS = auto()
    PARTS = auto()


class Hit(NamedTuple):
    fit: Fit
    keys: list[str]
    """The song's versions."""


class NameSearch:
    def __init__(self, names: Iterable[tuple[str, str]] = ()) -> None:
        """Each key with its `folded_name`."""
        self.texts = {key: f" {name} " for key, name in names}
        self._keys_by_word: defaultdict[str, list[str]] | None = None
        self._sorted_words: list[str] = []

    def __contains__(self, key: str) -> bool:
        return key in self.texts

    def put(self, key: str, name: str) -> None:
        self.texts[key] = f" {name} "
        if self._keys_by_word is not None:
            for word in set(name.split()) - _DIVIDERS:
                self._keys_by_word[word].append(key)

    def drop(self, key: str) -> None:
        self.texts.pop(key, None)

    def find(self, query: str) -> list[str]:
        """For the owner: every name that holds the words, even within others. No words give all, by name."""
        typed = plain_words(query)[:_MOST_WORDS]
        found = self.texts
        for word in _needed(typed):
            found = {key: text for key, text in found.items() if word in text}
        if not typed:
            return sorted(found, key=lambda key: found[key].lstrip(" |"))
        return [key for hit in _hits(typed, found) or self.songs(query) for key in hit.keys]

    def songs(self, query: str, most: int | None = None) -> list[Hit]:
        """Those in which each word begins a word, or failing that, does so with a typo. The best come first."""
        if not (typed := plain_words(query)[:_MOST_WORDS]):
            return []
        found = self._candidates(typed, _MOST_READ if most else None)
        joined = self.vocabulary().get("".join(typed), []) if typed[1:] else []
        whole = {key: text for key in joined if (text := self.texts.get(key))}
        for word in _needed(typed):
            found = _holding(word, found)
        return _hits(typed, whole | found or self._with_typos(_needed(typed)), most)

    def vocabulary(self) -> dict[str, list[str]]:
        """Each word with the keys that have had it. The first call takes a moment."""
        if self._keys_by_word is None:
            keys_by_word = defaultdict(list)
            for key, text in self.texts.items():
                for word in set(text.split()) - _DIVIDERS:
                    keys_by_word[word].append(key)
            self._keys_by_word = keys_by_word
        if len(self._sorted_words) != len(self._keys_by_word):
            self._sorted_words = sorted(self._keys_by_word)
        return self._keys_by_word

    def _candidates(self, typed: list[str], most: int | None) -> dict[str, str]:
        """The names in which the rarest word may begin a word, which spares reading them all."""
        vocabulary, known, texts = self.vocabulary(), self._sorted_words, self.texts

        def holders(word: str) -> list[list[str]]:
            longer = known[bisect_left(known, word) : bisect_left(known, f"{word}\U0010ffff")]
            return [vocabulary.get(it, []) for it in (*longer, *(word[:end] for end in range(len(word) - 1, 0, -1)))]

        if not (choices := [holders(word) for word in _needed(typed) if word[0] < _UNSPACED]):
            return texts
        rarest = min(choices, key=lambda lists: sum(map(len, lists)))
        keys: Iterable[str] = chain.from_iterable(rarest)
        if most and sum(map(len, rarest)) > most:
            # Too many to rank, but a song or an artist of just this name must be among those that are.
            phrase = _without_article(" ".join(typed))
            title, artist, usual = f"| {phrase} /", f" {phrase} |", rarest[0]
            exact = [key for key in usual if title in (text := texts.get(key, "")) or artist in text]
            keys = chain(exact, islice(keys, most * min(len(phrase), _LETTERS_OF_A_NAME)))
        return {key: texts[key] for key in keys if key in texts}

    def _with_typos(self, words: list[str]) -> dict[str, str]:
        vocabulary, everything = self.vocabulary(), self._sorted_words
        found: dict[str, str] | None = None
        # A word that no name has is the likeliest to rule them all out.
        for word in sorted(words, key=lambda it: (len(it) < 3, it in vocabulary)):
            alike = [word]
            if typos := allowed_typos(word + "s"):  # Which it may be missing.
                known = sorted(set(" ".join(found.values()).split())) if found and len(found) < _FEW else everything
                near = process.extract(word, known, scorer=OSA.distance, score_cutoff=typos, limit=20)
                alike += [other for other, distance, _ in near if distance <= allowed_typos(max(word, other, key=len))]
            if found is None:
                found = {key: self.texts.get(key, "") for other in alike for key in vocabulary.get(other, ())}
            holds = re.compile(f" (?:{'|'.join(map(re.escape, alike))})").search
            if not (found := {key: text for key, text in found.items() if holds(text)}):
                break
        return found or {}


def _needed(typed: list[str]) -> list[str]:
    """The longest first, as it rules out most."""
    return sorted(set(typed) - _OPTIONAL or set(typed), key=len, reverse=True)


def _holding(word: str, texts: dict[str, str]) -> dict[str, str]:
    """Where it begins a word, and perhaps runs across several, as "acdc" does."""
    letters = "[ |]*".join(map(re.escape, word))
    if word[0] < _UNSPACED:
        holds = re.compile(f" {letters}").search
        return {key: text for key, text in texts.items() if holds(text)}
    # The artist may follow the title with nothing between them.
    holds, first, last = re.compile(letters).search, word[0], word[-1]
    texts = {key: text for key, text in texts.items() if first in text and last in text}
    return {key: it for key, it in texts.items() if holds(it) or holds("".join(reversed(artist_and_title(it))))}


def _hits(typed: list[str], found: dict[str, str], most: int | None = None) -> list[Hit]:
    """Of songs that fit equally, one that the owner has more often is the better known."""
    versions: defaultdict[str, list[str]] = defaultdict(list)
    for key, text in found.items():
        versions[text.partition("/")[0]].append(key)
    phrase = f" {_without_article(' '.join(typed))} "
    letters, needed = phrase.replace(" ", ""), "".join(word for word in typed if word not in _OPTIONAL)
    starts = [f" {word}" for word in _needed(typed)]

    def fit(song: str, keys: list[str]) -> Fit:
        artist, _, title = song.replace(" ", "").partition("|")
        if title == letters or needed in (artist + title, title + artist):
            return Fit.TITLE
        if artist == letters or song.startswith(f"{phrase}and ") or f" and{phrase}|" in song:
            return Fit.ARTIST
        if any(phrase in found[key].partition(":")[2] for key in keys):
            return Fit.FOLDER
        if phrase in (text := found[keys[0]]):
            return Fit.PHRASE
        return Fit.WORDS if all(map(text.__contains__, starts)) else Fit.PARTS

    places = [(fit(song, keys), -len(keys), song) for song, keys in versions.items()]
    return [
        Hit(fit, sorted(versions[song], key=found.__getitem__))
        for fit, _, song in nsmallest(most or len(places), places)
    ]
