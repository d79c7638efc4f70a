import os
from pathlib import Path

import pytest

from roadie.settings.groups import LetsDjSettings, PollerSettings, SettingsError, Timings, load

CLEAN = "ROADIE_SYNC_TOKEN=secret-token\nROADIE_API_URL=http://127.0.0.1:1\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# mine\n\nexport ROADIE_SYNC_TOKEN = 'secret-token'  # from the site\nROADIE_API_URL=\"http://127.0.0.1:1/ \"",
        "ROADIE_SYNC_PATH=\nOTHER=1\n" + CLEAN.lower(),
    ],
)
def test_an_env_file_as_people_save_it(saved):
    Path(".env").write_text(saved, newline="")
    settings = load(LetsDjSettings)
    assert (settings.sync_token.get_secret_value(), settings.api_url) == ("secret-token", "http://127.0.0.1:1")
    assert settings.sync_path == "/providers/sync"


def test_an_env_file_that_is_not_utf_8_says_so():
    Path(".env").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(SettingsError, match="save it again as UTF-8"):
        load(LetsDjSettings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ROADIE_BASE_URL", "http://karaoke.example"),
        ("ROADIE_BASE_URL", "karaoke.example"),
        ("ROADIE_BASE_URL", "https://karaoke.example:port"),
        ("ROADIE_BASE_URL", "https://karaoke.example/?key=hunter22"),
        ("ROADIE_TUNNEL", "ngrok"),
        ("ROADIE_MEDIA_TOKEN", "hunter22 and more"),
        ("ROADIE_METRICS_BIND", "9700"),
        ("ROADIE_FETCH_TIMEOUT_SECONDS", "0"),
        ("ROADIE_PENDING_FETCHES_PER_ROOM", "2.5"),
        ("ROADIE_GUEST_REQUESTS", "maybe"),
    ],
)
def test_a_wrong_setting_is_one_line_that_names_it_and_not_its_value(monkeypatch, name, value):
    monkeypatch.setattr(os, "environ", {"ROADIE_BASE_URL": "https://a.example", "ROADIE_MEDIA_TOKEN": "x", name: value})
    with pytest.raises(SettingsError, match=rf"\A{name} is wrong: .*\Z") as raised:
        load(PollerSettings)
    assert "hunter22" not in str(raised.value)


def test_an_address_is_required_unless_a_tunnel_gives_it(monkeypatch):
    monkeypatch.setenv("ROADIE_MEDIA_TOKEN", "x")
    with pytest.raises(SettingsError, match="ROADIE_BASE_URL is not set"):
        load(PollerSettings)
    monkeypatch.setenv("ROADIE_TUNNEL", "Tailscale")
    monkeypatch.setenv("ROADIE_BASE_URL", "left over")
    assert load(PollerSettings).tunnel == "tailscale"
    monkeypatch.setenv("ROADIE_BASE_URL", "https://old.example")
    assert load(PollerSettings).base_url is None


def test_the_defaults_fit_the_protocols_intervals():
    timings = load(Timings)
    assert (timings.poll_seconds, timings.report_seconds) == (1, 2)
    assert timings.keepalive_seconds + timings.poll_seconds < 20


def test_a_lease_must_outlast_two_polls(monkeypatch):
    monkeypatch.setenv("ROADIE_POLL_SECONDS", "5")
    with pytest.raises(SettingsError, match=r"ROADIE_LEASE_SECONDS .* twice ROADIE_POLL_SECONDS"):
        load(Timings)
