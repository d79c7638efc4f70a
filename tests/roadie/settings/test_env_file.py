"""`.env` as people type it: each value is read as it was meant, or refused with the fix."""

from pathlib import Path

import pytest

from roadie.settings import groups as settings
from roadie.settings.groups import Group, SettingsError, load

REQUIRED = """\
ROADIE_SYNC_TOKEN=sync
ROADIE_MEDIA_TOKEN=media
ROADIE_BASE_URL=https://karaoke.example
ROADIE_DATA_DIR=/srv/roadie
ROADIE_FORUM_API_KEY=key
ROADIE_FORUM_TOPICS=1

"""
GROUPS = {
    field: group
    for group in vars(settings).values()
    if isinstance(group, type) and issubclass(group, Group)
    for field in group.model_fields
}
NUMBERS = [name for name, group in GROUPS.items() if type(group.model_fields[name].default) in (int, float)]


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/kim")
    monkeypatch.delenv("ROADIE_STATE_DIR")
    monkeypatch.setenv("USER", "kim")


def read(field, typed):
    Path(".env").write_text(f"{REQUIRED}ROADIE_{field.upper()}={typed}\n")
    value = getattr(load(GROUPS[field]), field)
    return value.get_secret_value() if hasattr(value, "get_secret_value") else value


@pytest.mark.parametrize("field", [*NUMBERS, "library_max_mb"])
def test_no_number_may_mean_two_things(field):
    for typed in ("50.000", "50,000", "1.200", "-16.000", "' 1.000 '", "1000.000"):
        with pytest.raises(SettingsError, match=rf"ROADIE_{field.upper()} is wrong: .* could mean two things"):
            read(field, typed)


def test_a_number_from_the_environment_is_held_to_the_same_rule(monkeypatch):
    monkeypatch.setenv("ROADIE_LIBRARY_MAX_MB", "50.000")
    with pytest.raises(SettingsError, match=r"write 50000 or 50\Z"):
        read("library_max_mb", "1")


@pytest.mark.parametrize(
    ("field", "typed", "meant"),
    [
        ("library_max_mb", "50000", 50_000),
        ("library_max_mb", "50_000", 50_000),
        ("library_max_mb", "50000 #about 50 GB", 50_000),
        ("library_max_mb", " # none", None),
        ("retry_seconds", "0.1", 0.1),
        ("retry_seconds", "0.125", 0.125),
        ("retry_seconds", "1.5", 1.5),
        ("retry_seconds", "1.25", 1.25),
        ("loudness_lufs", "-16", -16),
        ("log_level", "INFO", "info"),
        ("log_format", "' Json '", "json"),
        ("guest_requests", "'FALSE '", False),
        ("search_word", "1.000", "1.000"),
        ("search_word", "Sing Along # not karaoke", "Sing Along"),
        ("base_url", "https://a.example #the tunnel", "https://a.example"),
        ("console_password", "'karaoke #1 fan' # mine", "karaoke #1 fan"),
        ("console_password", '"karaoke #1 fan"', "karaoke #1 fan"),
        ("console_password", "karaoke#1 fan", "karaoke#1 fan"),
        ("console_password", "pa$$word $HOME", "pa$$word $HOME"),
        ("console_password", "'a${HOME}b'", "a${HOME}b"),
        ("sync_token", "ab$USER # from the site", "ab$USER"),
        ("redis_url", "redis://:pa$USER@127.0.0.1", "redis://:pa$USER@127.0.0.1"),
        ("api_url", "${ROADIE_BASE_URL}/${NO_PATH:-api}", "https://karaoke.example/api"),
        ("ytdlp_args", '"--proxy x\n  --no-cache-dir"', "--proxy x\n  --no-cache-dir"),
        ("data_dir", "$HOME/songs", Path("/home/kim/songs")),
        ("data_dir", "'${HOME}/songs'", Path("/home/kim/songs")),
        ("data_dir", "~/songs # the big disk", Path("/home/kim/songs")),
        ("data_dir", "' /media/$USER/songs '", Path("/media/kim/songs")),
        ("data_dir", "/mnt/c$/Ke$ha", Path("/mnt/c$/Ke$ha")),
        ("state_dir", "$HOME", Path("/home/kim")),
    ],
)
def test_a_value_is_read_as_it_was_meant(field, typed, meant):
    assert read(field, typed) == meant


@pytest.mark.parametrize(
    ("field", "typed", "fix"),
    [
        ("console_password", "hunter22 #1 fan", "line 8 .* single quotes"),
        ("console_password", "hunter22 # mine", "single quotes"),
        ("console_password", " #hunter22", "single quotes"),
        ("console_password", "hunter22${USER}", "single quotes"),
        ("console_password", "“hunter22”", "straight"),
        ("sync_token", '"hunter22${x}"', "single quotes"),
        ("redis_url", "redis://:hunter22${USER}@127.0.0.1", "single quotes"),
        ("data_dir", "/mnt/Karaoke #2", "single quotes"),
        ("data_dir", "${NO_DISK}/songs", "not set"),
        ("data_dir", "$NO_DISK/songs", "NO_DISK is not set"),
        ("data_dir", "~no-such-user/songs", "~/"),
        ("library_max_mb", "50 GB", "integer"),
        ("retry_seconds", "1,5", "number"),
    ],
)
def test_what_could_mean_two_things_is_refused_with_the_fix(field, typed, fix):
    with pytest.raises(SettingsError, match=rf"\AROADIE_{field.upper()} is wrong: .*{fix}.*\Z") as raised:
        read(field, typed)
    assert "hunter22" not in str(raised.value)


def test_a_doubtful_value_stops_only_the_roles_that_need_it():
    assert read("max_height", "480\nROADIE_CONSOLE_PASSWORD=karaoke #1 fan") == 480


def test_a_doubtful_value_is_refused_even_if_a_procfiles_runner_has_read_it_first(monkeypatch):
    monkeypatch.setenv("ROADIE_CONSOLE_PASSWORD", "karaoke")
    with pytest.raises(SettingsError, match="single quotes"):
        read("console_password", "karaoke #1 fan")


@pytest.mark.parametrize(
    "line",
    [
        "ROADIE_CONSOLE_PASSWORD='hunter22",
        "ROADIE_CONSOLE_PASSWORD='it's hunter22'",
        'ROADIE_SEARCH_WORD="sing\nROADIE_CONSOLE_PASSWORD=hunter22"',
        "ROADIE_CONSOLE_PASSWORD: hunter22",
        "ROADIE_CONSOLE_PASSWORD:hunter22==",
        "set ROADIE_CONSOLE_PASSWORD=hunter22",
        "hunter22",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_line_that_cannot_be_read_is_named_and_not_shown(line, newline):
    Path(".env").write_text(f"{REQUIRED}{line}\n", newline=newline)
    with pytest.raises(SettingsError, match=r"line 8 of \.env") as raised:
        load(settings.LogSettings)
    assert "hunter22" not in str(raised.value)


def test_a_folder_named_env_is_no_settings_file():
    Path(".env").mkdir()
    assert load(settings.LogSettings).log_level == "info"
