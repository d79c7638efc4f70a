"""The owner's commands, with no role running."""

import os

import pytest

from sandbox.cluster import wait_until
from tests.songs import link, shelve, unmounted
from tests.support import QuickInstallation


@pytest.fixture
def stopped(letsdj, youtube, services_of):
    """An installation with nothing running, not even Redis."""
    with QuickInstallation(letsdj, youtube) as installation:
        installation.services = services_of(installation)
        yield installation


def test_a_list_is_kept_and_the_command_says_what_is_not_running(cluster, services, roadie):
    result = roadie(cluster, "add", link("kept_______"), "https://example.com/song")
    assert result.exit_code == os.EX_TEMPFAIL
    assert "No poller is running" in result.stderr
    assert "The list is kept" in result.stderr
    assert "failed    line 2" in result.stdout

    cluster.run_roles()
    wait_until(lambda: services.board.overview().polled_at, "the poller to note its poll")
    result = roadie(cluster, "add", "--no-wait", "Queen - Innuendo")
    assert (result.exit_code, result.stdout) == (0, "searching line 1: Queen - Innuendo\n")
    assert "No fetch or search worker is running" in result.stderr
    assert len(services.preloads.open_ids()) == 2


def test_without_redis_a_list_is_kept_and_a_sync_says_why_it_cannot_go(stopped, roadie):
    assert "Redis is not answering" in roadie(stopped, "add", "--no-wait", link("kept_______")).stderr
    assert "1 to go" in roadie(stopped, "library", "preloads").stdout
    result = roadie(stopped, "library", "sync")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "Redis is not answering" in result.stderr


def test_a_list_that_cannot_be_read_gets_one_line_and_adds_nothing(stopped, roadie):
    (stopped.folder / "wishes.xlsx").write_bytes(b"PK\x03\x04")
    complaints = {
        ("--file", "absent.txt"): "absent.txt can't be read",
        ("--file", str(stopped.folder / "wishes.xlsx")): "Save the list as CSV",
        ("Queen", "-", "Innuendo"): "in quotes",
        (): "no songs",
    }
    for arguments, complaint in complaints.items():
        result = roadie(stopped, "add", *arguments)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert complaint in result.stderr
    assert list(stopped.data_dir.glob("preloads/**/*.json")) == []


def test_list_reads_the_files_and_titles_stay_text(stopped, roadie):
    services = stopped.services
    shelve(services, "-dashed_id_", "Diễm Xưa", "Khánh Ly")
    shelve(services, "markup_____", "[red]\x1b[2J\nTitle :smile:")
    shelve(services, "unreadable_")
    services.library.media_path("unreadable_").with_suffix(".json").write_text("{")

    everything = roadie(stopped, "library", "list")
    assert len(everything.stdout.splitlines()) == 2
    assert "[red] [2J Title :smile:" in everything.stdout
    assert "1 song can't be read" in everything.stderr
    for query in (["diem", "xua"], ["-dashed_id_"], [link("-dashed_id_")]):
        assert (
            roadie(stopped, "library", "list", *query).stdout == "-dashed_id_   3:20     0.0 MB  Khánh Ly - Diễm Xưa\n"
        )


@pytest.mark.parametrize("command", [("add", link("some_song__")), ("library", "list")])
def test_a_missing_mount_is_never_an_empty_library(stopped, command, roadie):
    with unmounted(stopped):
        result = roadie(stopped, *command)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "not mounted" in result.stderr


def test_verify_needs_no_redis(stopped, roadie):
    shelve(stopped.services, "only_filler")
    result = roadie(stopped, "library", "verify")
    assert "Repair: rm" in result.stdout
    assert "Redis is not answering" in result.stderr
