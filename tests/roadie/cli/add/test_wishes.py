import io
import sys

import pytest

from roadie.cli.add import gather_wishes
from roadie.preloads.columns import Choice
from roadie.preloads.lists import SongListError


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
