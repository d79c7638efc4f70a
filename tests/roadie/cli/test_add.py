import io
import re
import signal
import sys

import pytest

from roadie.cli.add import gather_wishes
from roadie.preloads.columns import Choice
from roadie.preloads.lists import SongListError
from tests.roadie.cli.commands import run, start
from tests.songs import downloading, finished, link
from tests.support import PATIENCE


@pytest.fixture
def cluster(working):
    return working


def test_links_words_and_a_playlist_are_preloaded_and_a_bad_line_stops_no_other(cluster):
    cluster.youtube.playlists["PLwishes000001"] = ["listed_one_", "private____"]
    cluster.youtube.titles["listed_one_"] = "Nena - 99 [bold]Luftballons :smile: (Karaoke)"
    lines = [
        "https://example.com/watch?v=aaaaaaaaaaa",
        "https://music.youtube.com/watch?v=linked_song&si=abc",
        "Harbour Lights - Last Orders",
        "https://www.youtube.com/playlist?list=PLwishes000001",
        "nothing at all",
        "https://www.youtube.com/playlist?list=PLdoesnotexist",
    ]
    result = run(cluster, "add", *lines)

    progress, failures = result.stdout.split("3 ready, 4 failed.\n")
    match = re.search(r"fetching +line 3: Harbour Lights - Last Orders -> .+ \((.{11})\)\n", progress)[1]
    assert {"linked_song", "listed_one_", match} <= cluster.letsdj.tracks.keys()
    assert cluster.letsdj.tracks["listed_one_"]["title"] in progress
    assert "[7/7]" in progress
    reasons = ["1: .*Only YouTube links", r"4: .*\(private____\): .*private", "5: .*Nothing on YouTube", "6: "]
    for failure, reason in zip(failures.splitlines(), reasons, strict=True):
        assert re.match(f"failed +line {reason}", failure)
    assert result.returncode == 1


def test_a_spreadsheets_csv_and_a_pasted_list_give_the_same_song(cluster):
    (cluster.folder / "wishes.csv").write_bytes("Title;Artist\r\nCafé Déjà Vu;Zoë Marchetti\r\n".encode("cp1252"))
    from_file = run(cluster, "add", "--file", "wishes.csv")
    downloads = cluster.youtube.downloads.total()
    pasted = run(cluster, "add", typed="1. Zoë Marchetti - Café Déjà Vu\n\n")

    ready = re.compile("ready .*: Zoë Marchetti - Café Déjà Vu -> (.*)")
    songs = {ready.search(result.stdout)[1] for result in (from_file, pasted)}
    assert len(songs) == 1
    assert (from_file.returncode, pasted.returncode) == (0, 0)
    assert cluster.youtube.downloads.total() == downloads


def test_ctrl_c_leaves_the_preloads_going_until_they_are_cancelled(cluster, services, roadie):
    with start(cluster, "add", link("crawling___")) as adding:
        batch_id = re.search(r"list (\S+)\.", adding.stdout.readline())[1]
        adding.send_signal(signal.SIGINT)
        assert f"roadie library cancel {batch_id}" in adding.stderr.read()
    assert adding.returncode == 130
    downloading(services, "crawling___")
    assert re.fullmatch(f"{batch_id} .*crawling___: 1 to go\n", roadie(cluster, "library", "preloads").stdout)

    assert roadie(cluster, "library", "cancel", batch_id).exit_code == 0
    finished(services, services.preloads.get(batch_id))
    assert roadie(cluster, "library", "preloads", batch_id).stdout.endswith("1 cancelled.\n")
    assert services.board.overview().works == ()


def test_add_says_what_it_waits_for_and_goes_on_when_the_disk_is_back(cluster, services):
    scratch = services.storage.root / "scratch"
    away = scratch.rename(scratch.with_name("away"))
    scratch.touch()
    with start(cluster, "add", link("patient____")) as adding:
        try:
            waiting = next(line for line in adding.stdout if "line 1" in line)
            scratch.unlink()
            away.rename(scratch)
            assert "disk" in waiting
            assert "Roadie will try again" in waiting
            assert adding.wait(PATIENCE) == 0
        finally:
            adding.kill()
    assert "patient____" in cluster.letsdj.tracks


@pytest.fixture
def sheet(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("Singer,Song,Xyz\nAnna,Hello,Adele\n")
    return path


def test_without_a_terminal_an_unclear_file_is_refused_with_its_columns_and_the_options(sheet):
    with pytest.raises(SongListError, match=r"sheet\.csv: .*“Singer”, “Song”, “Xyz”.*--title-column"):
        gather_wishes([], [sheet], Choice())


def test_a_terminal_is_asked_until_the_columns_exist(sheet, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("9\n\n\nsong\n3\n"))
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    sys.stdin.isatty = sys.stderr.isatty = lambda: True
    reading = gather_wishes([], [sheet], Choice())
    assert [wish.text for wish in reading.wishes] == ["Adele - Hello"]
    assert reading.note.startswith("sheet.csv: Read 1 song. Took the title from “Song”, artist from “Xyz”.")
    assert "3. Xyz: Adele" in sys.stderr.getvalue()


def test_a_column_chosen_by_its_heading_says_that_there_are_headings(sheet, monkeypatch):
    sheet.write_text("Wer,Was,Von wem\nAnna,Hello,Adele\n")
    monkeypatch.setattr(sys, "stdin", io.StringIO("Was\n3\n\n"))
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    sys.stdin.isatty = sys.stderr.isatty = lambda: True
    assert [wish.text for wish in gather_wishes([], [sheet], Choice()).wishes] == ["Adele - Hello"]
