"""What a collection shows of its own order."""

import pytest

from workers.names.order import Pair, titles_first

MAIN = ["toto - africa", "toto - pamela", "heart - alone", "adele - hello", "bing crosby - swinging on a star"]
CAROLS = [f"{artist} - {carol}" for artist in ("bing crosby", "wham", "slade") for carol in ("silent night", "noel")]


def orders(shelf, main=MAIN):
    lines = {"main": main, "shelf": shelf}
    found = titles_first({(at, it): Pair((at, ""), *it.split(" - ")) for at, theirs in lines.items() for it in theirs})
    assert not any(found.get(("main", it)) for it in main)
    return [found.get(("shelf", it), False) for it in shelf]


@pytest.mark.parametrize(
    "shelf",
    [
        ["rosanna - toto", "barracuda - heart", "skyfall - adele", "maniac - sembello"],
        ["africa - toto", "alone - heart", "hello - adele"],
        [f"{title} - queen" for title in ("save me", "flash", "innuendo", "i want it all")],
    ],
)
def test_a_shelf_with_its_titles_first_is_turned_whole(shelf):
    assert all(orders(shelf))


@pytest.mark.parametrize(
    "shelf",
    [
        CAROLS,
        [f"{artist} - hallelujah" for artist in ("jeff buckley", "leonard cohen", "pentatonix", "rufus wainwright")],
        ["lionel richie - hello", "oasis - hello"],
        ["sufjan stevens - toto", "abba - waterloo", "abba - fernando"],
    ],
)
def test_covers_and_a_title_that_is_also_a_band_turn_nothing(shelf):
    assert not any(orders(shelf))
