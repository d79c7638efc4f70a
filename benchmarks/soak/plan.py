"""What the guests will ask for, and what will go wrong. The seed decides it all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from roadie.model.keys import key_id
from roadie.model.voices import VOICES, Picture, Voice
from sandbox.youtube.catalogue import SONGS

JOBS_PER_ROUND = 20
UNPLAYABLE = ("private____", "removed____", "geoblocked_", "livestream_", "tenhours___")
NO_SONG = "bring snacks!!"

_KINDS = {"fetch": 45, "search": 35, "preview": 20}
_CANCELLED_SHARE = 0.1
_UNPLAYABLE_SHARE = 0.05
_KEY_SHARE = 0.1
_MADE_SHARE = 0.05
_FILE_SHARE = 0.1
_ROUNDS_PER_LIST = 4
_ONE_LARGE_IN = 20
# Asked for a moment ago, so perhaps still downloading, or asked for at any time.
_RECENT_SHARE = 0.2
_REPEATED_SHARE = 0.15


@dataclass(frozen=True)
class Wish:
    kind: str
    subject: str
    position: int
    pause_seconds: float
    """Before it is asked for."""
    cancel_seconds: float | None
    """After it is asked for."""


@dataclass(frozen=True)
class Round:
    wishes: list[Wish]
    lines: list[str]
    """The owner's list, if there is one."""
    fault: str
    fault_seconds: float
    """From the round's start."""


def plan(jobs: int, seed: int, faults: Sequence[str], gentle_faults: Sequence[str]) -> list[Round]:
    """The last third has only faults that end no role, so that a leak of memory has time to show."""
    random = Random(seed)
    songs: list[str] = []
    deck, last_deck = (_shuffled_again_and_again(random, it) for it in (faults, gentle_faults))
    rounds = []
    for number, start in enumerate(range(0, jobs, JOBS_PER_ROUND)):
        wishes = [_wish(random, songs) for _ in range(min(JOBS_PER_ROUND, jobs - start))]
        lines = [] if number % _ROUNDS_PER_LIST else _lines(random, number, len(songs))
        fault = next(deck if 3 * start < 2 * jobs else last_deck)
        rounds.append(Round(wishes, lines, fault, random.uniform(0.2, 1)))
    return rounds


def file_name(number: int) -> str:
    """Guests' wishes name files so. Each number below that of the jobs has one."""
    return f"Shelf Band - Song {number}"


def video_id(number: int) -> str:
    return f"soak{number:07}"


def large_videos(jobs: int) -> list[str]:
    return [video_id(number) for number in range(0, jobs, _ONE_LARGE_IN)]


def _lines(random: Random, number: int, songs: int) -> list[str]:
    """A new video, one that guests may be asking for just now, words, a file, and no song at all."""
    links = [f"https://youtu.be/{it}" for it in (f"list{number:07}", video_id(max(songs - 1, 0)))]
    words = random.choice([song.request for song in SONGS if "karaoke" in song.cuts])
    return [*links, words, file_name(random.randrange(songs + 1)), NO_SONG]


def _wish(random: Random, songs: list[str]) -> Wish:
    [kind] = random.choices(list(_KINDS), list(_KINDS.values()))
    return Wish(
        kind=kind,
        subject=f"song {random.randrange(300)}" if kind == "search" else _song(random, songs),
        position=random.randrange(1, 30),
        pause_seconds=random.expovariate(20),
        cancel_seconds=random.uniform(0, 1) if random.random() < _CANCELLED_SHARE else None,
    )


def _song(random: Random, songs: list[str]) -> str:
    if random.random() < _UNPLAYABLE_SHARE:
        return random.choice(UNPLAYABLE)
    if songs and random.random() < _RECENT_SHARE:
        return random.choice(songs[-3:])
    if songs and random.random() < _REPEATED_SHARE:
        return random.choice(songs)
    if random.random() < _FILE_SHARE:
        songs.append(file_name(len(songs)))
        return songs[-1]
    song = video_id(len(songs))
    if random.random() < _MADE_SHARE:
        song = VOICES[random.choice(list(Voice)), Picture.HAS_WORDS].id_after(song)
    songs.append(key_id(song, random.choice((-2, 3))) if random.random() < _KEY_SHARE else song)
    return songs[-1]


def _shuffled_again_and_again(random: Random, faults: Sequence[str]) -> Iterator[str]:
    """Every fault has its turn before any has a second."""
    while True:
        yield from random.sample(faults, len(faults))
