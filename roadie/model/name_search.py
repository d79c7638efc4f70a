"""The one way of comparing what someone typed with names, fast enough for a hundred thousand."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nsmallest

from rapidfuzz import process
from rapidfuzz.distance import OSA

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

# People add these and leave them out.
_OPTIONAL = {"and", "the", "by", "ft", "feat"}
_MOST_WORDS = 12
_FEW = 500  # The words of so few names are quicker to go through than the whole vocabulary.
# From here on, scripts may not show where their words begin, as Chinese and Japanese don't.
_UNSPACED = "\u0e00"


def plain_words(text: str) -> list[str]:
    """In lower case, without accents or punctuation. P!nk is "pink", and both & and 'n' are "and"."""
    text = text.translate(_PLAIN_LETTERS)  # Before a lone accent can come apart into a space.
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
    bare = bare.replace(" + ", " and ")
    bare = _SIGN_IN_WORD.sub(lambda sign: _SIGNS_AS_LETTERS[sign[0]], unicodedata.normalize("NFC", bare))
    return ["and" if word == "n" else word for word in _NOT_ALPHANUMERIC.sub(_space_unless_mark, bare).split()]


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


def folded(name: str) -> str:
    """What a search holds of a name. It is slow to make, so it is worth storing."""
    return " ".join(plain_words(name))


class NameSearch:
    def __init__(self, names: Iterable[tuple[str, str]] = ()) -> None:
        """Each key with its `folded` name."""
        self._texts: dict[str, str] = {}
        self._keys_by_word: defaultdict[str, list[str]] | None = None
        self._sorted_words: list[str] = []
        for key, name in names:
            self.put(key, name)

    def __contains__(self, key: str) -> bool:
        return key in self._texts

    def put(self, key: str, name: str) -> None:
        # Again without its spaces, for "acdc" and for Korean.
        self._texts[key] = f" {name} \n{name.replace(' ', '')}"
        if self._keys_by_word is not None:
            for word in name.split():
                self._keys_by_word[word].append(key)

    def drop(self, key: str) -> None:
        self._texts.pop(key, None)

    def find(
        self, query: str, *, most: int | None = None, within_words: bool = True, shortest_first: bool = False
    ) -> list[str]:
        """The keys of the names that hold every word, or failing that, every word with a typo. No words give all.

        The words as a phrase come first, then as the starts of words, then anywhere; and within each, by name.
        `shortest_first` suits a cut-off list: a name with little else in it is most likely the one meant.
        """
        typed = plain_words(query)[:_MOST_WORDS]
        words = sorted(set(typed) - _OPTIONAL or set(typed), key=len, reverse=True)
        found = self._texts if within_words else self._candidates(words)
        for word in words:
            found = {key: text for key, text in found.items() if word in text}
        if not within_words:
            found = {key: text for key, text in found.items() if all(_begins_a_word(word, text) for word in words)}
        if words and not found:
            found = self._with_typos(words)
        phrase, starts = f" {' '.join(typed)} ", [f" {word}" for word in words]

        def place(key: str) -> tuple[int, int, str]:
            text = found[key]
            fit = 0 if phrase in text else 1 if all(start in text for start in starts) else 2
            return fit, len(text) if shortest_first else 0, text

        return nsmallest(most or len(found), found, key=place if words else found.__getitem__)

    def vocabulary(self) -> dict[str, list[str]]:
        """Each word with the keys that have had it. The first call takes a moment."""
        if self._keys_by_word is None:
            keys_by_word = defaultdict(list)
            for key, text in self._texts.items():
                for word in text.partition("\n")[0].split():
                    keys_by_word[word].append(key)
            self._keys_by_word = keys_by_word
        if len(self._sorted_words) != len(self._keys_by_word):
            self._sorted_words = sorted(self._keys_by_word)
        return self._keys_by_word

    def _candidates(self, words: list[str]) -> dict[str, str]:
        """The names in which the rarest of these may begin a word, which spares reading them all."""
        vocabulary, known = self.vocabulary(), self._sorted_words

        def holders(typed: str) -> list[list[str]]:
            longer = known[bisect_left(known, typed) : bisect_left(known, f"{typed}\U0010ffff")]
            return [vocabulary.get(word, []) for word in (*longer, *(typed[:end] for end in range(1, len(typed))))]

        if not (choices := [holders(word) for word in words if word[0] < _UNSPACED]):
            return self._texts
        rarest = min(choices, key=lambda lists: sum(map(len, lists)))
        return {key: self._texts[key] for keys in rarest for key in keys if key in self._texts}

    def _with_typos(self, words: list[str]) -> dict[str, str]:
        vocabulary, everything = self.vocabulary(), self._sorted_words
        found: dict[str, str] | None = None
        for word in words:
            alike = [word]
            if typos := allowed_typos(word + "s"):  # Which it may be missing.
                known = sorted(set(" ".join(found.values()).split())) if found and len(found) < _FEW else everything
                near = process.extract(word, known, scorer=OSA.distance, score_cutoff=typos, limit=20)
                alike += [other for other, distance, _ in near if distance <= allowed_typos(max(word, other, key=len))]
            if found is None:
                found = {key: self._texts.get(key, "") for other in alike for key in vocabulary.get(other, ())}
            if not (found := {key: text for key, text in found.items() if any(f" {it}" in text for it in alike)}):
                break
        return found or {}


def _begins_a_word(typed: str, text: str) -> bool:
    """Or runs across several from the start of one."""
    if f" {typed}" in text or typed[0] >= _UNSPACED:
        return True
    words = text.partition("\n")[0].split()
    return any("".join(words[place:]).startswith(typed) for place in range(len(words)))
