from types import SimpleNamespace

from roadie.cli import readiness
from roadie.cli.readiness import closing_lines
from roadie.letsdj.announcement import ANNOUNCED
from roadie.monitoring.checks import Checks
from roadie.monitoring.playback import PLAYBACK, Playback
from roadie.monitoring.troubles import Finding
from roadie.settings.groups import ServerSettings

SERVER = ServerSettings(media_token="x", console_password="secret", bind="0.0.0.0:8700")
LOW_DISK = Finding("warn", "The disk is low.", "Free some.")


def test_not_ready_names_the_gravest_failure_and_a_console_that_can_be_reached():
    troubles = [LOW_DISK, Finding("fail", "Signed out.", "Sign in."), Finding("fail", "No worker.")]
    assert closing_lines(troubles, "https://karaoke.example", SERVER) == [
        "Roadie is not ready.",
        "Console: http://127.0.0.1:8700/console",
        "To fix:  Signed out. Sign in.",
    ]


def test_a_warning_is_named_but_does_not_stop_a_party():
    assert closing_lines([LOW_DISK], "https://karaoke.example", SERVER) == [
        "Roadie is ready for a party, at https://karaoke.example",
        "Console: https://karaoke.example/console",
        "To fix:  The disk is low. Free some.",
    ]


def test_it_is_not_ready_until_the_poller_has_played_as_a_guest(services, monkeypatch, capsys):
    ANNOUNCED.write(services.redis, {"baseUrl": "https://karaoke.example"})
    monkeypatch.setattr(Checks, "troubles", lambda *_: [])
    said_meanwhile = []

    def wait(_seconds):
        said_meanwhile.append(capsys.readouterr().out)
        PLAYBACK.write(services.redis, Playback(Finding("ok", "It serves.")))

    monkeypatch.setattr(readiness, "time", SimpleNamespace(sleep=wait))
    readiness.main()
    assert said_meanwhile == [""]
    assert "ready for a party" in capsys.readouterr().out
