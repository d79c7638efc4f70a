"""The ways to read a request, and whether one video is the song that it names."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, islice, permutations, product

from rapidfuzz import fuzz

from roadie.model.name_search import Fit, NameSearch, plain_words, typos_between
from roadie.model.tracks import split_remarks
from workers.names.cleaning import Name, sounds_like_a_song
from workers.names.parts import describes_upload, has_label, is_all_labels, is_backing, take_apart
from workers.names.spelling import BRACKETS, FEATURING, cut_marks, tidy

Words = tuple[str, ...]

_SEPARATOR = re.compile(r" -+ ?|-+ | [|/~] |: |\t")
_COURTESY = re.compile(r"[,!. ]*\b(?:please|pls|plz|thanks|por favor)\W*$", re.IGNORECASE)
_BY = {"by", "de", "von", "par", "from"}
_MOST_LABEL_WORDS = 5
_MOST_WORDINGS = 3
_UNSPACED_LABEL = re.compile(
    "(?:原版)?伴[奏唱]版?|カラオケ|노래방|卡拉ok|[升降](?:key|[调調])|(?<=[\u3040-\ud7af])(?:ktv|karaoke|mr)$",
    re.IGNORECASE,
)
_UNSPACED_NAMES = re.compile("[\u3040-\u9fff\uac00-\ud7af]{3,20}")

_PLAIN_SEPARATOR = re.compile(r" [-/~:]+ |[()\[\]\"|•]")
_OTHER_SCRIPT = re.compile(r"[^\x00-\u024f\u1e00-\u206f](?:[^a-zA-Z]*[^\x00-\u024f\u1e00-\u206f])?")
_BETWEEN_ARTISTS = {"and", "x", "y", "e", "et", "with", "ft", "feat", "featuring", "vs"}
_ARTICLES = {"the", "los", "las", "les"}
_CHANNEL_ENDING = re.compile(r" ?(?:- topic|vevo|off?icial)$", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    title: Words
    artist: Words
    marks: frozenset[str]
    dropped: int
    """How many words it takes for neither name."""
    is_divided: bool
    """The request itself says where one name ends."""


@lru_cache(16)
def readings(request: str) -> frozenset[Reading]:
    """All of them, since only the results can show that "Piano Man" is a song and "Yellow piano" a wish."""
    text = _UNSPACED_LABEL.sub(r" \g<0> ", tidy(request)).strip()
    found, count = set(), len(plain_words(text))
    for whole in {text, _COURTESY.sub("", text)}:
        for named, aside in _with_and_without_asides(whole):
            for bare, labels in _with_and_without_labels(named):
                marks = frozenset(cut_marks(f"{aside} | {labels}"))
                for title, artist in _names(bare):
                    # Or the aside may well be the artist.
                    if artist != ("the",) and (artist or not aside or describes_upload(aside)):
                        found.add(
                            Reading(title, artist, marks, max(count - len(title) - len(artist), 0), " - " in bare)
                        )
    return frozenset(found)


def find_songs(names: NameSearch, request: str, most: int, *, loosely: bool) -> dict[str, Fit]:
    """The versions of the songs that fit best. A name lacks words such as "karaoke", so it is also tried without."""
    typed = _words(request)
    ways = sorted(readings(request), key=lambda it: (it.dropped, it.title, it.artist))
    shorter = dict.fromkeys(" ".join(it.title) for it in ways if it.title and not it.artist and it.title != typed)
    hits = names.songs(request, most)
    for wording in islice(shorter, _MOST_WORDINGS):
        if loosely or not hits or hits[0].fit is not Fit.TITLE:
            hits += names.songs(wording, most)
    if loosely:  # A list's line may credit more artists than the name does.
        for title in dict.fromkeys(" ".join(it.title) for it in ways if it.is_divided and it.artist and it.title):
            hits += [it for it in names.songs(title, most) if it.fit is Fit.TITLE]
    hits.sort(key=lambda it: it.fit)
    fits: dict[str, Fit] = {}
    for hit in hits[: 2 * most if loosely else most]:
        fits |= {key: hit.fit for key in hit.keys if key not in fits}
    return fits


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
    return has_label(words) or bool(re.search(r"version|remaster|edit|song|^(?:mr|beat|inst)$", words, re.IGNORECASE))


def _names(text: str) -> Iterator[tuple[Words, Words]]:
    """Each title, with its artist or none."""
    yield (words := tuple(plain_words(text))), ()
    if len(words) == 1 and _UNSPACED_NAMES.fullmatch(whole := words[0]):
        for cut in range(1, len(whole)):
            yield from permutations([(whole[:cut],), (whole[cut:],)], 2)
        artist, _, title = whole.partition("的")
        yield from [((title,), (artist,)), ((artist + title,), ())] * bool(artist and title)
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


@dataclass(frozen=True)
class Likeness:
    reading: Reading
    typos: int
    """In the title."""
    artist: Words
    """The video's own, if it names one."""
    has_artist: bool
    """The request names an artist, and it is this video's."""
    remainder: str
    """The video's title without the names, so that "Chain Reaction" and "Piano Man" say nothing of the cut."""


def compare(
    readings: Collection[Reading], raw_title: str, channel: str, name: Name, *, is_clean: bool
) -> Likeness | None:
    """None unless the video has the title. The reading that explains the most words wins."""
    title = tidy(raw_title)
    parts = [name.artist or "", split_remarks(name.title)[0]]
    if not is_clean:
        anatomy = take_apart(title, tidy(channel))
        # A song may be named like a label: "Video Games", "Karaoke".
        parts = [*(it.text for it in anatomy.parts), anatomy.credit or "", *parts, *_PLAIN_SEPARATOR.split(title)[:2]]
    stretches = dict.fromkeys(_pieces(title, parts))
    pieces = {piece: words for piece in stretches if (words := _words(piece))}
    artist = _bare(_words(FEATURING.sub("", name.artist or "")))
    found = [] if name.artist else list(_as_one_name(readings, pieces, title))
    for reading, (piece, words) in product(readings, pieces.items()):
        if (typos := typos_between(_bare(reading.title), _bare(words))) is None:
            continue
        rest = title.replace(piece, " | ", 1)
        others = {it: _words(it) for other in pieces if other in rest for it in (other, *other.split(", "))}
        if name.artist and piece in name.artist and piece not in name.title:
            # The video's names may have been read the wrong way round. If not, an artist's leeway would fall to
            # the song, and "Love and War" be taken for a duo of which "Love" is one half.
            if not (credits := [other for other, its in others.items() if its and _team(its) == _team(reading.artist)]):
                continue
        else:
            credits = _credits(reading.artist, others, name.artist if name.artist in others else None, channel)
        for credit in filter(None, credits if any(credits) else [name.artist or ""]):
            rest = rest.replace(credit, " | ")
        found.append(Likeness(reading, typos, artist, bool(credits), rest))
    return min(found, key=_doubt, default=None)


def _credits(asked: Words, pieces: dict[str, Words], artist: str | None, channel: str) -> list[str]:
    """The pieces that name the artist asked for. An empty one is the channel, which for a record is its artist's."""
    owner = {} if is_backing(channel) else {"": _words(_CHANNEL_ENDING.sub("", channel))}
    credits = [piece for piece, words in (pieces | owner).items() if _is_artist(asked, words)]
    return credits or ([artist] if artist and _is_short_for(asked, artist) else [])


@lru_cache(2048)
def _words(text: str) -> Words:
    return tuple(plain_words(text))


def _doubt(it: Likeness) -> tuple[object, ...]:
    reading = it.reading
    return (
        bool(reading.artist) and not it.has_artist,
        reading.dropped,
        it.typos,
        not it.has_artist,
        len(it.remainder),
        reading.title,
    )


def _as_one_name(readings: Collection[Reading], pieces: dict[str, Words], title: str) -> Iterator[Likeness]:
    """For a title with nothing between the artist and the song."""
    for reading in readings:
        for piece, words in pieces.items() if reading.artist and reading.is_divided else ():
            if words in (reading.artist + reading.title, reading.title + reading.artist):
                yield Likeness(reading, 0, reading.artist, True, title.replace(piece, " | "))


def _pieces(title: str, parts: list[str]) -> Iterator[str]:
    """Every stretch of a title that may be a whole name. They overlap."""
    for part in filter(title.__contains__, dict.fromkeys(parts)):
        without_guest = FEATURING.sub("", part)
        for piece in dict.fromkeys((part, without_guest, *BRACKETS.split(without_guest), *BRACKETS.findall(part))):
            # A name is often given in two scripts.
            yield from (it.strip(" ()[]") for it in (piece, *_OTHER_SCRIPT.findall(piece), *_OTHER_SCRIPT.split(piece)))


def _is_artist(asked: Words, credited: Words) -> bool:
    """Any one of several artists will do."""
    ours, theirs = ({words, *_each_artist(words)} for words in (asked, credited))
    return any(_is_alike(_bare(one), _bare(other)) for one in ours for other in theirs)


def _is_alike(typed: Words, name: Words) -> bool:
    """People spell a long name by ear, and the title has confirmed it already."""
    is_by_ear = (
        len(typed) == len(name) and len("".join(name)) >= 10 and fuzz.ratio(" ".join(typed), " ".join(name)) >= 70
    )
    return (is_by_ear and all(a[0] == b[0] for a, b in zip(typed, name, strict=True))) or typos_between(
        typed, name
    ) is not None


def _is_short_for(asked: Words, artist: str) -> bool:
    """As Elvis and Bowie are. Not if the "artist" may be the song, whose title only begins with what was asked for."""
    names = [] if sounds_like_a_song(artist) else _each_artist(_words(artist))
    return any(
        typos_between(one, part) is not None
        for one in {asked, *_each_artist(asked)}
        for name in names
        if len(name) <= len(one) + 2
        for part in (name[: len(one)], name[-len(one) :], (name[0], name[-1]))
    )


def _each_artist(words: Words) -> list[Words]:
    names: list[Words] = [()]
    for word in words:
        names[-1:] = [names[-1], ()] if word in _BETWEEN_ARTISTS else [(*names[-1], word)]
    return names if all(names) else []


def _team(words: Words) -> set[Words]:
    """The same in any order, and whatever joins the names."""
    return set(_each_artist(words) or [words])


def _bare(name: Words) -> Words:
    return name[1:] if name[1:] and name[0] in _ARTICLES else name
