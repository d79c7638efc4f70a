"""The ways to read a request: which words may be the song, which the artist, and which the cut that is wanted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from roadie.model.name_search import plain_words
from workers.names.labels import describes_upload, has_label, is_all_labels
from workers.names.spelling import BRACKETS, FEATURING, cut_marks, tidy

Words = tuple[str, ...]

_SEPARATOR = re.compile(r" -+ ?|-+ | [|/~] |: |\t")
_COURTESY = re.compile(r"[,!. ]*\b(?:please|pls|plz|thanks|por favor)\W*$", re.IGNORECASE)
_BY = {"by", "de", "von", "par", "from"}
_MOST_LABEL_WORDS = 5


@dataclass(frozen=True)
class Reading:
    title: Words
    artist: Words
    marks: frozenset[str]
    dropped: int
    """How many words it takes for neither name."""
    is_divided: bool
    """The request itself says where one name ends."""


def readings(request: str) -> set[Reading]:
    """All of them, since only the results can show that "Piano Man" is a song and "Yellow piano" a wish."""
    text = tidy(request)
    found, count = set(), len(plain_words(text))
    for whole in {text, _COURTESY.sub("", text)}:
        for named, aside in _with_and_without_asides(whole):
            for bare, labels in _with_and_without_labels(named):
                marks = frozenset(cut_marks(f"{aside} | {labels}"))
                for title, artist in _names(bare):
                    # Or the aside may well be the artist.
                    if artist or not aside or describes_upload(aside):
                        found.add(Reading(title, artist, marks, count - len(title) - len(artist), " - " in bare))
    return found


def _with_and_without_asides(text: str) -> Iterator[tuple[str, str]]:
    """Brackets, a guest, and what follows the second name, as in "Queen - Innuendo - Remastered 2011"."""
    yield text, ""
    if bracketed := BRACKETS.findall(text):
        yield re.sub(r"[(\[](?:by )?([^()\[\]]*)[)\]]$", r" - \1", text), ""
    for kept, asides in ((text, []), (BRACKETS.sub(" ", text), bracketed)):
        fields = [FEATURING.sub("", field).strip() for field in _SEPARATOR.split(kept)]
        yield " - ".join(fields), " | ".join(asides)
        for place in range(1, len(fields)) if len(fields) > 2 else ():
            if place == len(fields) - 1 or is_all_labels(fields[place]):
                yield " - ".join(fields[:place] + fields[place + 1 :]), " | ".join([*asides, fields[place]])
        # Without a separator, nothing says where the guest's name ends.
        words = "".join(FEATURING.findall(kept)).split() if len(fields) == 1 else []
        yield from ((f"{fields[0]} - {' '.join(words[place:])}", " | ".join(asides)) for place in range(2, len(words)))


def _with_and_without_labels(text: str) -> Iterator[tuple[str, str]]:
    """Labels may open or close the whole, or close its first name, with or without a dash after it."""
    first, dash, rest = text.partition(" - ")
    yield text, ""
    whole = tuple(text.split())
    for start, end in combinations(range(1, len(whole)), 2) if not dash else ():
        if end - start <= _MOST_LABEL_WORDS and is_all_labels(said := " ".join(whole[start:end])) and cut_marks(said):
            yield " ".join([*whole[:start], "-", *whole[end:]]), said
    for words, tail in {(whole, ""), (tuple(first.split()), dash + rest)}:
        for count in range(1, min(len(words), _MOST_LABEL_WORDS + 1)):
            for labels, name in ((words[-count:], words[:-count]), (words[:count], words[count:])):
                said = " ".join(labels)
                if is_all_labels(said) and (cut_marks(said) or _is_plainly_a_label(said)):
                    yield " ".join(name).strip(" -,") + tail, said


def _is_plainly_a_label(words: str) -> bool:
    """Not just filler such as "on" or "new", which may well be the end of a longer title."""
    return has_label(words) or bool(re.search(r"version|remaster|edit|song", words, re.IGNORECASE))


def _names(text: str) -> Iterator[tuple[Words, Words]]:
    """Each title, with its artist or none."""
    yield (words := tuple(plain_words(text))), ()
    fields = _SEPARATOR.split(text)
    if len(fields) == 2:
        # Exports put commas between a song's artists.
        for artists, title in (fields, fields[::-1]):
            yield tuple(plain_words(title)), tuple(plain_words(artists.replace(", ", " and ").replace(";", " and ")))
    cuts = [len(plain_words(" ".join(fields[:place]))) for place in range(1, len(fields))] or range(1, len(words))
    for cut in cuts:
        if (first := words[:cut]) and (second := words[cut:]):
            yield from ((first, second), (second, first))
            if second[0] in _BY and second[1:]:
                yield first, second[1:]
