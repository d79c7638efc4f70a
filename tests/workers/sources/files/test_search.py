import pytest

from roadie.model.name_search import NameSearch, folded
from workers.sources.files.source import matching

NAMES = ["Adele Hello SF360-01", "Lionel Richie Hello", "Beyoncé Halo", "Calvin Harris Sweet Nothing"]
SEARCH = NameSearch((name, folded(name)) for name in NAMES)


@pytest.mark.parametrize(
    "term", ["Adele - Hello - Remastered 2011", "Hello by Adele", "adele hello karaoke", "adele helo", "sf360-01"]
)
def test_a_guest_finds_the_one_file(term):
    assert matching(SEARCH, term, 5, for_a_list=False) == [NAMES[0]]


@pytest.mark.parametrize("term", ["!!!", "karaoke", "Oasis - Hello"])
def test_a_guest_gets_no_files_of_other_songs(term):
    assert matching(SEARCH, term, 5, for_a_list=False) == []


def test_a_lists_line_may_credit_more_artists_than_the_file():
    assert matching(SEARCH, "Calvin Harris, Florence Welch - Sweet Nothing", 5, for_a_list=True) == [NAMES[3]]


def test_a_title_that_is_a_common_word_is_not_crowded_out():
    names = [*(f"Band {number} One More Night" for number in range(30)), "U2 One SC8123-01"]
    assert matching(NameSearch((name, folded(name)) for name in names), "one", 5, for_a_list=False)[0] == names[-1]
