import pytest

from roadie.model import purposes
from roadie.model.failures import Failure
from roadie.model.jobs import Job, check_subject
from roadie.model.keys import KEYS, in_key, key_id, split_key
from roadie.model.purposes import Kind
from roadie.model.recipes import source_of, steps_of
from roadie.model.tracks import Track
from roadie.preloads.batches import new_batch
from roadie.preloads.lists import read_lines

DOWN = ["key -2", "-2", "KEY: −2", "(key -2)", "[-2]", "key - 2", "- key -2", "in key -2", "key down 2", "key-2"]


@pytest.mark.parametrize("ending", [*DOWN, "2 semitones lower", "down 2 keys", "-2 semitones"])
def test_a_key_is_asked_for_at_the_end(ending):
    assert split_key(f"Toto - Africa {ending}") == ("Toto - Africa", -2)
    assert split_key("Sum 41 +3") == ("Sum 41", 3)


@pytest.mark.parametrize(
    "name", ["Blink-182", "blink -182", "Sum 41", "+44", "Lycanthrope +44", "Prince - 7", "Beyoncé - 4", "+3", "U-2"]
)
def test_a_name_is_no_key(name):
    assert split_key(name) == (name, 0)


def test_a_key_past_the_limit_is_refused_in_a_search_and_in_a_list():
    with pytest.raises(Failure, match="at most 6 semitones"):
        check_subject(Kind.SEARCH, "Toto - Africa key +7")
    lines = new_batch(read_lines(["https://youtu.be/aaaaaaaaaaa key -7", "youtu.be/aaaaaaaaaaa -6"]), "").preloads
    assert [(it.state, it.external_id) for it in lines] == [("failed", None), ("fetching", "key.down6-aaaaaaaaaaa")]


@pytest.mark.parametrize("song", ["dQw4w9WgXcQ", "-__--_-a1B-", "file-abcdef", "key-up1-abc", "file.-Ab_0123456789-"])
def test_an_id_gives_back_its_song_and_key(song):
    for semitones in range(-6, 7):
        external_id = check_subject(Kind.FETCH, key_id(song, semitones))
        assert source_of(external_id) == song
        assert steps_of(external_id) == ([KEYS[semitones]] if semitones else [])


@pytest.mark.parametrize("bad", ["key.up7-aaaaaaaaaaa", "key.up1-key-up1-aaaaaaaaaaa", "key.up1-", "other.aaaaaaaaaaa"])
def test_other_ids_are_refused(bad):
    with pytest.raises(Failure, match="not the id"):
        check_subject(Kind.FETCH, bad)


def test_the_title_tells_the_key():
    titles = [in_key(Track("a" * 11, title), -2).title for title in ("Africa", "Africa [Duet]")]
    assert titles == ["Africa [Key -2]", "Africa [Duet, Key -2]"]


def test_a_link_in_two_keys_is_two_searches():
    works = {Job(purposes.SEARCH, f"https://youtu.be/aaaaaaaaaaa{key}").work for key in ("", " +1", " key +1", " -1")}
    assert len(works) == 3
