from roadie.cli.readiness import closing_lines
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
