"""`roadie add --folder`, with an index of files that no worker needs to read."""

import io
import re
import sys
from pathlib import Path

import pytest
import typer

from roadie.cli.add import add_folder
from roadie.model.own_files import File
from roadie.preloads.lists import MAX_WISHES


def file(path, title, disc=None, folder=0, size=1000, seconds=250):
    return File(folder, path, None, size, title, "Heart", disc, None, False, seconds, "").refolded()


FILES = {
    "file.alone-cb": file("Rock/CB/a.zip", "Alone", "CB100-01"),
    "file.alone-sc": file("Rock/SC/a.zip", "Alone", "SC200-01"),
    "file.never-sung": file("Rock/n.zip", "Never [Guide Vocal]"),
    "file.magic-sung": file("Rock/m.zip", "Magic Man [Guide Vocal]"),
    "file.magic": file("Rock Too/m.mp4", "Magic Man", size=30_000_000, seconds=None),
    "file.stored": file("Rock/s.zip", "Barracuda"),
    "file.other-disk": file("Rock/o.zip", "These Dreams", folder=1),
}


def index(services, files):
    services.collection.put(files)
    services.collection.note_groups(files)
    services.collection.publish()


@pytest.fixture
def cluster(make_cluster, tmp_path):
    for disk in ("one", "two"):
        (tmp_path / disk / "Rock").mkdir(parents=True)
    return make_cluster(ROADIE_COLLECTION=f"{tmp_path}/one:{tmp_path}/two", ROADIE_PREFER_DISCS="SC")


@pytest.fixture(autouse=True)
def _indexed(services):
    index(services, FILES)
    services.index.put([FILES["file.stored"].as_track("file.stored")])


def lists(services):
    return list(services.preloads.each(services.preloads.open_ids()))


def test_the_best_version_of_each_song_is_taken_but_none_with_a_singer_or_in_the_library(cluster, services, roadie):
    result = roadie(cluster, "add", "--folder", "Rock", "--no-wait")
    assert re.match(r"Preloading 3 songs takes about 45\.0 MB, and [\d.]+ [MGT]B is free\.", result.stdout)
    assert "In the library: 1 song. Only with a singer, or unreadable: 1 song." in result.stdout
    (batch,) = lists(services)
    assert [it.external_id for it in batch.preloads] == ["file.alone-sc", "file.magic", "file.other-disk"]
    assert batch.origin == "Rock"
    assert batch.files_left == 3


@pytest.mark.parametrize(
    ("path", "taken"),
    [
        ("{}/one/Rock/", ["file.alone-sc", "file.magic"]),
        ("two", ["file.other-disk"]),
        ("./Rock Too/", ["file.magic"]),
    ],
)
def test_a_dry_run_takes_a_path_of_either_kind_and_adds_nothing(cluster, services, roadie, tmp_path, path, taken):
    result = roadie(cluster, "add", "--dry-run", "--folder", path.format(tmp_path))
    assert re.findall(r"take .*\((.*)\)", result.stdout) == taken
    assert lists(services) == []


def test_a_damaged_file_gives_way_to_the_next_version(cluster, services, roadie):
    services.unplayable.note("file.alone-sc")
    assert "file.alone-cb" in roadie(cluster, "add", "--dry-run", "--folder", "Rock/SC").stdout


@pytest.mark.parametrize("path", ["Roc", "/", "../Rock"])
def test_a_folder_outside_the_collection_is_refused(cluster, roadie, path):
    result = roadie(cluster, "add", "--folder", path)
    assert "The collection has no songs in" in result.stderr
    assert result.exit_code == 1


def test_a_folder_goes_with_no_other_songs(cluster, roadie):
    assert "can't be combined" in roadie(cluster, "add", "--folder", "Rock", "Toto - Africa").stderr


def test_a_terminal_is_asked_first_and_warned_of_a_small_disk(services, monkeypatch, capsys):
    monkeypatch.setattr(services.storage, "free_bytes", lambda: 1_000_000)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    sys.stdin.isatty = lambda: True
    with pytest.raises(typer.Abort):
        add_folder(services, "Rock", Path(), dry_run=False, wait=False)
    assert "1.0 MB is free. They won't all fit." in capsys.readouterr().out
    assert lists(services) == []


def test_a_large_folder_becomes_several_lists(cluster, services, roadie):
    index(services, {f"file.{number}": file(f"Big/{number}.zip", f"Song {number}") for number in range(MAX_WISHES + 1)})
    roadie(cluster, "add", "--folder", "Big", "--no-wait")
    assert {it.origin: len(it.preloads) for it in lists(services)} == {"Big (1 of 2)": MAX_WISHES, "Big (2 of 2)": 1}
