"""What `roadie init` asks on a terminal."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from dotenv import dotenv_values
from typer.testing import _NamedTextIOWrapper

from roadie.host import voice_model
from roadie.settings.groups import MediaSettings, WorkerSettings, load
from tests.support import run_here


@pytest.fixture
def init(letsdj, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda _: True, raising=False)
    here = SimpleNamespace(
        environment={"ROADIE_API_URL": letsdj.url, "ROADIE_STATE_DIR": os.environ["ROADIE_STATE_DIR"]}
    )

    def run(*lines, library=("",), voice="", exit_code=0, **variables):
        result = run_here(here, "init", typed="".join(f"{line}\n" for line in (*lines, *library, voice)), **variables)
        assert result.exit_code == exit_code, result.output
        return result.output, dotenv_values(".env")

    return run


def test_a_refused_token_is_asked_for_again_and_the_check_changes_nothing(init, letsdj):
    job = letsdj.search("waiting")
    said, saved = init("", "two words", "mistyped", f" {letsdj.token} ", "Tailscale", "", "")
    assert ("one word" in said, said.count("refuses this token"), "accepts the token" in said) == (True, 1, True)
    assert (saved["ROADIE_SYNC_TOKEN"], saved["ROADIE_TUNNEL"]) == (letsdj.token, "tailscale")
    assert saved.keys() == {"ROADIE_SYNC_TOKEN", "ROADIE_TUNNEL", "ROADIE_MEDIA_TOKEN", "ROADIE_DATA_DIR"}
    assert (letsdj.polls, letsdj.syncs, job.status, letsdj.violations) == ([], [], "waiting", [])
    assert letsdj.token not in said


def test_a_second_run_asks_only_for_a_token_that_has_been_revoked(init, letsdj):
    _, first = init(letsdj.token, "cloudflare", "", "")
    assert init(library=())[1] == first
    letsdj.token = "the-new-token"
    assert init("the-new-token")[1] == first | {"ROADIE_SYNC_TOKEN": "the-new-token"}


def test_without_an_answer_from_letsdj_the_token_is_kept(init, letsdj):
    with letsdj.faults.down():
        said, saved = init("any-token", "cloudflare", "", "")
    assert ("unchecked" in said, saved["ROADIE_SYNC_TOKEN"]) == (True, "any-token")


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("http://karaoke.example", "must start with https://"),
        ("karaoke.example", "must be an address"),
        *(
            (f"https://{host}:8700", "can't have a certificate")
            for host in ("192.168.1.20", "100.64.0.7", "[fd00::1]", "localhost", "laptop", "Laptop.local.")
        ),
    ],
)
def test_an_address_that_cannot_work_is_asked_for_again(init, letsdj, address, reason):
    said, saved = init(letsdj.token, "", address, "https://karaoke.example/", "", "")
    assert reason in said
    assert (saved["ROADIE_BASE_URL"], saved.get("ROADIE_TUNNEL")) == ("https://karaoke.example", None)


def test_a_mistyped_answer_does_not_spoil_the_right_one(init, letsdj):
    _, saved = init(letsdj.token, "tailscal", "tailscale", "", "")
    assert (saved["ROADIE_TUNNEL"], saved.get("ROADIE_BASE_URL")) == ("tailscale", None)


@pytest.mark.parametrize("folder", ["My Songs", "My\\ Songs ", "'My Songs'"])
def test_a_password_and_a_collection_are_saved_as_meant(init, letsdj, folder):
    Path("My Songs").mkdir()
    password = "it's #1 ${HOME} \\"
    said, saved = init(letsdj.token, "cloudflare", letsdj.token, password, "Elsewhere", folder)
    assert ("must differ" in said, "There is no folder Elsewhere" in said) == (True, True)
    assert load(MediaSettings).console_password.get_secret_value() == password
    assert saved["ROADIE_COLLECTION"] == str(Path.cwd() / "My Songs")


def test_a_short_password_is_refused_and_one_is_generated_on_request(init, letsdj):
    said, saved = init(letsdj.token, "cloudflare", "abc", "eleven char", "Generate", "")
    assert said.count("at least 12 characters.") == 2
    assert len(saved["ROADIE_CONSOLE_PASSWORD"]) >= 16
    assert saved["ROADIE_CONSOLE_PASSWORD"] in said


def test_a_short_password_that_is_already_set_is_kept(init, letsdj):
    Path(".env").write_text("ROADIE_CONSOLE_PASSWORD=abc\n")
    init(letsdj.token, "cloudflare", "")
    assert load(MediaSettings).console_password.get_secret_value() == "abc"


@pytest.mark.parametrize("typed", ["Ann's:~/My Songs", "Ann\\'s:$HOME/My\\ Songs ", "\"Ann's\" : 'My Songs'"])
def test_several_collection_folders_are_taken_as_the_manual_writes_them(init, letsdj, typed):
    folders = (Path.cwd() / "Ann's", Path.cwd() / "My Songs")
    for folder in folders:
        folder.mkdir()
    said, _ = init(letsdj.token, "cloudflare", "", "My Songs:Gone", ":", typed, HOME=str(Path.cwd()))
    assert said.count("There is no folder") == 2
    assert load(WorkerSettings).collection == folders


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("", "roadie-data"), ("~/Ann's and Bo's", "Ann's and Bo's"), ("My\\ Disk/songs ", "My Disk/songs")],
)
def test_the_library_goes_where_the_owner_says_once_that_can_be_made(init, letsdj, typed, meant):
    Path("file").touch()
    said, saved = init(letsdj.token, "cloudflare", "", "", library=("file/below", typed), HOME=str(Path.cwd()))
    assert "can't create" in said
    assert saved["ROADIE_DATA_DIR"] == str(Path.cwd() / meant)
    assert list(Path.cwd().rglob("roadie.json")) == [Path.cwd() / meant / "roadie.json"]


def test_a_library_that_is_given_is_not_asked_for(init, letsdj):
    _, saved = init(letsdj.token, "cloudflare", "", "", library=(), ROADIE_DATA_DIR="given")
    assert saved["ROADIE_DATA_DIR"] == str(Path.cwd() / "given")


def test_the_library_gets_a_folder_of_its_own_among_the_owners_files(init, letsdj):
    Path("Karaoke").mkdir()
    Path("Karaoke/ABBA - SOS.mp4").touch()
    _, saved = init(letsdj.token, "cloudflare", "", "Karaoke", library=("Karaoke",))
    assert saved["ROADIE_DATA_DIR"] == str(Path.cwd() / "Karaoke/roadie-data")
    assert {it.name for it in Path("Karaoke").iterdir()} == {"ABBA - SOS.mp4", "roadie-data"}


@pytest.mark.parametrize("found", [["lost+found", ".DS_Store"], ["library", "roadie.json"]])
def test_an_empty_disk_or_a_restored_library_is_used_as_it_is(init, letsdj, found):
    Path("Disk").mkdir()
    Path("Disk", found[0]).mkdir()
    Path("Disk", found[1]).write_text('{"format": 1, "id": "old"}')
    _, saved = init(letsdj.token, "cloudflare", "", "", library=("Disk",))
    assert saved["ROADIE_DATA_DIR"] == str(Path.cwd() / "Disk")


@pytest.fixture
def installed_with(init, monkeypatch):
    def show(signs):
        module, paths = sys.modules["roadie.cli.init"], {True: Path.cwd(), False: Path.cwd() / "missing"}
        monkeypatch.setattr(module, "_SYSTEMD_FOLDER", paths["folder" in signs])
        monkeypatch.setattr(module, "_SYSTEMD_UNIT", paths["unit" in signs])
        monkeypatch.setattr(module, "_CONTAINER_MARKS", [paths["container" in signs]])
        if "state" in signs:
            monkeypatch.setattr(module, "_IMAGES_STATE", os.environ["ROADIE_STATE_DIR"])

    return show


@pytest.mark.parametrize(
    ("signs", "step"),
    [
        ({"folder", "unit"}, "enable the services with `sudo systemctl enable --now`"),
        ({"folder", "container"}, "`roadie up`"),
        ({"unit", "state"}, "`roadie up`"),
    ],
)
def test_the_next_step_fits_the_way_roadie_is_installed(init, installed_with, letsdj, signs, step):
    installed_with(signs)
    assert f"Next: {step}" in init(letsdj.token, "cloudflare", "", "", ROADIE_DATA_DIR="data")[0]


def test_under_compose_nothing_is_asked_as_the_container_would_keep_no_answer(init, installed_with, letsdj):
    installed_with({"container", "state"})
    given = {"ROADIE_SYNC_TOKEN": letsdj.token, "ROADIE_DATA_DIR": "data", "ROADIE_BASE_URL": ""}
    said, _ = init("tailscale", exit_code=os.EX_CONFIG, **given)
    assert "ROADIE_BASE_URL is not set. Fill it in, in deploy/.env" in said
    said, _ = init(**given, ROADIE_TUNNEL="cloudflare")
    assert said == "The library is ready.\nNext: `docker compose up -d`.\n"


@pytest.mark.parametrize(("answer", "downloads"), [("", 0), ("y", 1)])
def test_the_voice_model_is_offered_and_a_failed_download_loses_no_setting(
    init, letsdj, monkeypatch, answer, downloads
):
    monkeypatch.setattr(voice_model, "install", download := Mock(side_effect=voice_model.InstallFailed("No line.")))
    said, saved = init(letsdj.token, "tailscale", "", "", voice=answer)
    assert download.call_count == downloads
    assert "later, with `roadie voice install`" in said
    assert saved["ROADIE_TUNNEL"] == "tailscale"
