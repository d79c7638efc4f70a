"""Compares a request with a search's results, and says which of them are surely what it asks for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from rapidfuzz import fuzz

from roadie.model.name_search import in_latin_letters, plain_words
from roadie.model.tracks import with_remark
from roadie.model.versions import Misfit
from roadie.model.voices import GUIDE_VOCAL, LYRIC_VIDEO, ORIGINAL
from workers.names.cleaning import OF_RECORDS, Name, clean_name, owns
from workers.names.comparing import Likeness, Reading, Words, compare, readings
from workers.names.parts import ANY_BRAND, BACKING_TRACK, KARAOKE, is_all_labels, split_labels, unknown_words
from workers.names.spelling import BRACKETS, any_word, cut_marks, fold, squash, tidy

# Nobody minds these, whether or not they were asked for.
_HARMLESS = re.compile(r"Original Key|(No )?Backing Vocals|(No|Guide) Melody|Clean|Explicit|Duet|\d+ Version")
# Exports name the recording, which nobody needs a karaoke cut to follow.
_WISHES = re.compile(r"Live|Remix|Original Key|Clean|Explicit|\d+ Version")
_INSTRUMENTS = {"Piano", "Acoustic", "Guitar"}
_ALSO_COUNTS_AS = {
    r"Key -\d+|Lower \w+ Key": "Lower Key",
    r"Key \+\d+": "Higher Key",
    "Lower Male Key": "Male Key",
    "Lower Female Key": "Female Key",
    "Guitar": "Acoustic",
}
_PART = re.compile(r"\b(?:part|pt|parte) (\d+|i+)\b|\b(reprise)\b")
_JOINED_SONG = re.compile(r"\| +[/+x] +([^|(\[-]+)|([^|)\]-]+) [/+x] +\|")
_VOICE = re.compile(r"\b(?:[vw]o[ck]al|voi[cx]|vo[zc]e?\b|zang|gesang)|вокал|голос|ボーカル|歌入|보컬|人[声聲]")
_SHORTEST_TITLE_WITH_TYPO = 8
_EXCERPT_SECONDS = 75
_NEAR_PERCENT = 75


_KARAOKE = re.compile(any_word(f"{KARAOKE}|{ANY_BRAND}"))
_BACKING_TRACK = re.compile(any_word(BACKING_TRACK))
_WITH_WORDS = r"""
    (?<!no )(?<!without )(?:lyrics?(?! in )|lyrical|letras?|paroles|testo|lirik|songtext|tekst|sozleri
    |loi bai hat|vietsub)
    |歌[詞词]|가사|текст|στίχοι|كلمات|מילים|เนื้อเพลง"""
_LYRIC_VIDEO = re.compile(any_word(_WITH_WORDS))
_ORIGINAL = re.compile(
    any_word(
        rf"off?icial|officiel|ufficiale|music video|m/?v|audio|remastered|visuali[sz]er|topic$|\w*vevo|{_WITH_WORDS}"
    )
)
_NOT_THE_RECORD = re.compile(
    any_word(r"""
    cover(?:ed)?|a ?cap+el+a|nightcore|8d|reverb|meaning|explained|translat\w+|traduc\w+
    |歌ってみた|カバー|翻唱|커버|кавер""")
)
_NOT_ONE_SONG = re.compile(
    any_word(r"""
    (?<!chain )reactions?|reacts?|reacting|reaccion|first time hearing|tutorial|how to (?:sing|play|make|remove)
    |(?:guitar|piano|vocal|singing|voice|drum|bass) lessons?|unboxing|review|carpool karaoke|karaoke (?:machine|fails?)
    |compilation|non[ -]?stop|medley|playlist|full album|greatest hits|top \d\d+|\d\d+ (?:\w+ )?(?:songs|hits)
    |mash[ -]?up|parody|(?:party|mega) ?mix|(?:&|and) (?:many )?more|(?:\d+|one) hours?
    |best (?:\w+ ){0,2}songs|lien khuc|tuyen tap|メドレー|메들리""")
)


@dataclass(frozen=True)
class Candidate:
    title: str
    channel: str | None = None
    seconds: float | None = None
    is_karaoke: bool = False
    """Whatever its name says, as for the owner's own files. Its title is then only its name."""
    name: Name | None = None
    """If it is known better than from the title alone."""

    @property
    def kind(self) -> "Rank":
        return Rank.KARAOKE if self.is_karaoke else karaoke_rank(self.title, self.channel)


@dataclass(frozen=True)
class Match:
    order: tuple[int, ...]
    """Every candidate's place, the best first."""
    sure: int
    """So many of the first are the song, in the cut that was asked for."""
    near: int
    """So many of the first may be what was meant."""
    misfits: dict[int, Misfit]
    """For those that have the title."""
    named: frozenset[int]
    """Those that are the one song that the request names. None are, if it could mean several."""
    wish: str
    """The variant that it asks for, such as "Lower Key"."""

    @property
    def verdict(self) -> Literal["sure", "unsure", "none"]:
        return "sure" if self.sure else "unsure" if self.near else "none"


class Rank(IntEnum):
    KARAOKE = 0
    BACKING_TRACK = 1
    """No lead voice, but perhaps no lyrics on screen."""
    OTHER = 2
    NOT_ONE_SONG = 3


class _Fit(IntEnum):
    SURE = 0
    SONG = 1
    """But in another cut, or in doubt."""
    NEAR = 2
    NONE = 3


def match(request: str, candidates: Sequence[Candidate], *, word: str = "karaoke") -> Match:
    """`word` marks a wanted cut, as karaoke's own words do. If it is empty, any video of the song will do.

    Among equals, the plainer title goes first, and then the given order holds.
    """
    ways, asked = readings(request), plain_words(request)
    likenesses = [_likeness(ways, it, is_latin=request.isascii()) for it in candidates]
    songs = _same_song(likenesses)
    ranks = [_rank(it, likeness, word) for it, likeness in zip(candidates, likenesses, strict=True)]
    meant = _artist_meant([it for place, it in songs.items() if ranks[place] is Rank.KARAOKE] or [*songs.values()])
    # How many copies the owner has of each says nothing about which is meant.
    at_home = [it.artist for place, it in songs.items() if candidates[place].is_karaoke and it.artist]
    if not all(_is_same(artist, at_home[0]) for artist in at_home):
        meant = None
    named = frozenset(place for place, it in songs.items() if it.has_artist or _is_same(it.artist, meant))
    misfits = {place: _judge_cut(it, asked, ranks[place]) for place, it in songs.items()}
    has_whole_songs = any((candidates[place].seconds or 0) > 2 * _EXCERPT_SECONDS for place in songs)

    def standing(place: int) -> tuple[int, ...]:
        it, likeness, rank = candidates[place], likenesses[place], ranks[place]
        if not likeness or place not in songs:
            nearness = _nearness(asked, it)
            return _Fit.NEAR if likeness or nearness else _Fit.NONE, not likeness, rank, -nearness
        if has_whole_songs and 0 < (it.seconds or 0) < _EXCERPT_SECONDS:
            misfits[place] = misfits[place]._replace(faults=misfits[place].faults + 1)
        is_sure = place in named and not any(misfits[place][:3]) and not _is_a_guess(likeness)
        is_unread = not it.is_karaoke and bool(_unread_asides(likeness))
        return _Fit.SURE if is_sure else _Fit.SONG, *misfits[place], is_unread

    standings = {place: standing(place) for place in range(len(candidates))}
    fits = [fit for fit, *_ in standings.values()]
    order = tuple(sorted(standings, key=standings.__getitem__))
    # Without a song to show where its name ends, only plain words such as "lower key" make a wish.
    marks = songs[min(named or songs)].reading.marks if songs else cut_marks(split_labels(request)[2])
    wish = ", ".join(sorted(marks))
    return Match(order, fits.count(_Fit.SURE), len(fits) - fits.count(_Fit.NONE), misfits, named, wish)


def _likeness(ways: frozenset[Reading], it: Candidate, *, is_latin: bool) -> Likeness | None:
    name = it.name or clean_name(it.title, it.channel)
    found = compare(ways, it.title, it.channel or "", name, is_clean=it.is_karaoke)
    if found or not (is_latin and it.is_karaoke) or it.title.isascii():
        return found
    name = Name(in_latin_letters(name.title), name.artist and in_latin_letters(name.artist))
    return compare(ways, in_latin_letters(it.title), "", name, is_clean=True)


def _rank(candidate: Candidate, likeness: Likeness | None, word: str) -> Rank:
    said = likeness.remainder if likeness else candidate.title
    rank = Rank.KARAOKE if candidate.is_karaoke else karaoke_rank(said, candidate.channel)
    return Rank.KARAOKE if squash(word) in squash(said) and rank is not Rank.NOT_ONE_SONG else rank


def _same_song(likenesses: Sequence[Likeness | None]) -> dict[int, Likeness]:
    """A title that is there letter for letter rules out those that would need a typo."""
    found = {place: it for place, it in enumerate(likenesses) if it and (it.has_artist or not it.reading.artist)}
    fewest = min((it.typos for it in found.values()), default=0)
    return {at: it for at, it in found.items() if it.typos == fewest or it.typos < len("".join(it.reading.title)) // 8}


def _artist_meant(songs: Sequence[Likeness]) -> Words | None:
    """For a title alone: the one artist, or the one who comes first and has most of the cuts."""
    if any(it.has_artist for it in songs):
        return None
    artists = Counter(it.artist for it in songs if it.artist)
    first = next(iter(artists), ())
    theirs = sum(count for artist, count in artists.items() if _is_same(artist, first))
    return first if 3 * theirs >= 2 * artists.total() else None


def _is_same(artist: Words, other: Words | None) -> bool:
    """One of them may be only the family name, or lack the band."""
    if not artist or not other:
        return artist == other
    is_family_name = other[-1:] == artist[-1:] and 1 in (len(artist), len(other))
    return is_family_name or len({" ".join(it).partition(" and ")[0].replace(" ", "") for it in (artist, other)}) == 1


def _is_a_guess(likeness: Likeness) -> bool:
    """With no artist to confirm it, "Hallo" may be a song of its own."""
    is_short = len("".join(likeness.reading.title)) < _SHORTEST_TITLE_WITH_TYPO
    return bool(likeness.typos) and is_short and not likeness.has_artist


def _judge_cut(likeness: Likeness, asked: list[str], rank: Rank) -> Misfit:
    """Faults are the differences from the request that would spoil the song, and blemishes are all of them."""
    wanted, marks = likeness.reading.marks, set(cut_marks(likeness.remainder.replace(ORIGINAL, "|")))
    implied = {mark: also for mark in marks for sign, also in _ALSO_COUNTS_AS.items() if re.fullmatch(sign, mark)}
    missing = wanted - marks - set(implied.values())
    unasked = {mark for mark in marks - wanted if implied.get(mark) not in wanted}
    faults = [mark for mark in missing if not _WISHES.fullmatch(mark)]
    # Other keys often exist only on a piano.
    is_variant = any(not _WISHES.fullmatch(mark) for mark in wanted)
    faults += [mark for mark in unasked if not _HARMLESS.fullmatch(mark) and not (is_variant and mark in _INSTRUMENTS)]
    asked_part, part = _part(asked), _part(plain_words(likeness.remainder))
    is_other_part = part not in (None, asked_part or "1")
    is_medley = not all(is_all_labels("".join(it)) for it in _JOINED_SONG.findall(likeness.remainder))
    may_have_singer = ORIGINAL in likeness.remainder or bool(_VOICE.search(fold(_unread_asides(likeness))))
    blemishes = len(missing) + len(unasked - {"Original Key"}) + (part != asked_part)
    has_singer = may_have_singer or GUIDE_VOCAL in unasked or rank >= Rank.OTHER
    return Misfit(has_singer, rank, len(faults) + is_other_part + is_medley, blemishes)


def _part(words: list[str]) -> str | None:
    """Which of the pieces that share a title."""
    if not (found := _PART.search(" ".join(words))):
        return None
    name = found[1] or found[2]
    return name if name.strip("i") else str(len(name))


def _unread_asides(likeness: Likeness) -> str:
    """They may announce a singer or another key, in words that aren't known here."""
    return " ".join(filter(unknown_words, BRACKETS.findall(likeness.remainder)))


def _nearness(asked: list[str], candidate: Candidate) -> int:
    """In percent, or 0 if it is too far to be what was meant."""
    said = " ".join(plain_words(f"{candidate.title} {candidate.channel or ''}"))
    return round(fuzz.token_set_ratio(" ".join(asked), said, score_cutoff=_NEAR_PERCENT))


def karaoke_rank(raw_title: str, channel: str | None) -> Rank:
    """Lower is better. The classes are coarse, so that a stable sort keeps YouTube's order within each."""
    title = fold(tidy(raw_title))
    if _NOT_ONE_SONG.search(title):
        return Rank.NOT_ONE_SONG
    if _KARAOKE.search(title) or _KARAOKE.search(fold(tidy(channel or ""))):
        return Rank.KARAOKE
    return Rank.BACKING_TRACK if _BACKING_TRACK.search(title) else Rank.OTHER


def is_original(raw_title: str, channel: str | None, artist: str | None) -> bool:
    """Whether there is a sign that this is the record itself, singer and all."""
    is_marked = _ORIGINAL.search(fold(tidy(f"{raw_title} | {channel or ''}")))
    is_artists_own = artist and channel and owns(artist, channel)
    return karaoke_rank(raw_title, channel) is Rank.OTHER and bool(is_marked or is_artists_own)


def with_singer_noted(name: Name, raw_title: str, channel: str | None) -> Name:
    if not is_original(raw_title, channel, name.artist):
        return name
    has_words = is_lyric_video(Candidate(raw_title, channel, name=name))
    return Name(with_remark(name.title, f"{LYRIC_VIDEO}, {ORIGINAL}" if has_words else ORIGINAL), name.artist)


def is_lyric_video(candidate: Candidate) -> bool:
    return not (candidate.channel or "").endswith(OF_RECORDS) and bool(_LYRIC_VIDEO.search(_labels_of(candidate)))


def is_not_the_record(candidate: Candidate) -> bool:
    """But someone else's performance, or talk about it."""
    return bool(_NOT_THE_RECORD.search(_labels_of(candidate)))


def _labels_of(candidate: Candidate) -> str:
    """Folded, and without the two names, since a song may be called "Paroles" or "Cover Me"."""
    name, labels = candidate.name or clean_name(candidate.title, candidate.channel), tidy(candidate.title)
    for words in filter(None, (BRACKETS.sub("", name.title).strip(), BRACKETS.sub("", name.artist or "").strip())):
        labels = labels.replace(words, "|", 1)
    return fold(labels)


def with_karaoke_word(term: str, word: str) -> str:
    """`term` followed by `word`, unless it has that word already in any case or with any accents."""
    wanted = _comparable(word)
    if not wanted or re.search(any_word(re.escape(wanted)), _comparable(term)):
        return term
    return f"{term.strip()} {word.strip()}".strip()


def _comparable(text: str) -> str:
    return fold(unicodedata.normalize("NFKC", " ".join(text.split())))
