"""Reading timed words, fitting them to a voice, and laying them out."""

import random
import re

import numpy as np
import pytest

from roadie.model.failures import Failure
from workers.voice.lyrics import _Entry, _is_the_song, read_lines
from workers.voice.screen import Line, script
from workers.voice.timing import best_fit

BLOCKS_PER_SECOND = 44100 / 1024


def test_lrc_as_people_write_it():
    text = "\ufeff[ar:Someone]\r\n[00:30.5][01:02.25] The <00:31.00>chorus\r\n[00:12]First\n[00:20.000] ♪\nNo stamp\n"
    assert read_lines(text) == (Line(12, "First"), Line(20, ""), Line(30.5, "The chorus"), Line(62.25, "The chorus"))


@pytest.mark.parametrize(
    ("artist", "title", "agrees"),
    [
        ("Zoë Marchetti", "Café Déjà Vu - Remastered 2011", True),
        ("ZOE MARCHETTI, Little Moth", "Cafe Deja Vu (feat. Little Moth)", True),
        ("Café Déjà Vu", "Zoë Marchetti", True),
        ("A Tribute to Zoë Marchetti", "Café Déjà Vu", False),
        ("Zoë Marchetti", "Café Déjà Vu Again", False),
        (None, None, False),
    ],
)
def test_an_entry_must_name_the_song(artist, title, agrees):
    assert _is_the_song(_Entry(artistName=artist, trackName=title), "Zoë Marchetti", "Café Déjà Vu") is agrees


def a_song(seed):
    """Its lines' starts, and its voice's power, which also drops between words."""
    chance, starts, power, at = random.Random(seed), [], np.full(int(240 * BLOCKS_PER_SECOND), 1e-5, np.float32), 18.0
    while at < 220:
        starts.append(at)
        for _ in range(chance.randint(3, 7)):
            end = at + chance.uniform(0.3, 0.8)
            power[int(at * BLOCKS_PER_SECOND) : int(end * BLOCKS_PER_SECOND)] = chance.uniform(0.01, 0.05)
            at = end + chance.uniform(0, 0.15)
        at += chance.choice([0.3, 0.6, 0.9, 1.5, 12])
    return starts, power


@pytest.mark.parametrize("seed", range(5))
def test_an_offset_is_found_and_another_songs_words_are_refused(seed):
    (starts, power), offset = a_song(seed), random.Random(seed).uniform(-15, 15)
    right, wrong = [Line(at - offset, "La") for at in starts], [Line(at, "La") for at in a_song(seed + 100)[0]]
    assert best_fit([wrong, right], power) == (right, pytest.approx(offset, abs=0.1))
    for lines, voice in ((wrong, power), (right[: len(right) // 4], power), (right, np.zeros_like(power))):
        with pytest.raises(Failure, match="don't fit"):
            best_fit([lines], voice)


def shown_at(text, seconds):
    def time(clock):
        return sum(float(part) * scale for part, scale in zip(clock.split(":"), (3600, 60, 1), strict=True))

    events = re.findall(r"^Dialogue: 0,(.*?),(.*?),(\w+),,0,0,0,,(.+)", text, re.MULTILINE)
    return {style: words for start, end, style, words in events if time(start) <= seconds < time(end)}


def test_the_screen_through_a_song():
    lines = [Line(20, "One"), Line(24, "Two"), Line(27, ""), Line(29, "Three"), Line(70, r"Four {\b1}")]
    text = script("An artist - A song", lines, offset=2)
    assert shown_at(text, 1) == {"name": "An artist - A song", "next": "One"}
    assert shown_at(text, 20) == {"count": "2", "next": "One"}
    assert shown_at(text, 22) == {"now": "One", "next": "Two"}
    assert shown_at(text, 30) == {"now": "Two", "next": "Three"}
    assert shown_at(text, 55) == {"next": "Four (/b1)"}
    assert shown_at(text, 69) == {"count": "3", "next": "Four (/b1)"}
    assert shown_at(text, 90) == {}
