"""A password in an address is never shown, whatever its characters."""

import shlex
from urllib.parse import quote

import pytest

from roadie.base import logs
from roadie.model.failures import Failure
from roadie.monitoring.troubles import explain
from roadie.settings.groups import ForumSwitch, MachineSettings, SettingsError, WorkerSettings, load
from sandbox.machine import free_address
from workers.sources.youtube.ytdlp import Ytdlp

# Each of these ends the host's part of an address, or spoils it.
BREAKING = ["Zebra/Quilt", "Zebra#Quilt", "Zebra?Quilt", "Zebra[Quilt]", "Zebra℀Quilt", "12/Zebra", "Zebra@Quilt/"]
USABLE = ["Zebra@Quilt", "Zebra:Quilt", "Zebra Quilt", "Zebra' Quilt", quote("Zebra/ #?Quilt", safe="")]


@pytest.fixture(autouse=True)
def _with_no_known_secrets(monkeypatch):
    monkeypatch.setattr(logs, "_secrets", set())


def assert_hidden(text):
    assert "zebra" not in text.lower()
    assert "quilt" not in text.lower()


def refusal(monkeypatch, group, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SettingsError, match=f"{name} is wrong") as raised:
        load(group)
    assert_hidden(str(raised.value))
    return str(raised.value)


@pytest.mark.parametrize("password", BREAKING)
@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        (WorkerSettings, "ROADIE_YTDLP_ARGS", "--proxy 'http://me:{}@127.0.0.1:9' --no-cache-dir"),
        (WorkerSettings, "ROADIE_YTDLP_ARGS", "--proxy=socks5://me:{}@127.0.0.1:9"),
        (WorkerSettings, "ROADIE_YTDLP_ARGS", "--geo-verification-proxy me:{}@127.0.0.1:9"),
        (WorkerSettings, "ROADIE_YTDLP_ARGS", "--extractor-args pot:base_url=http://me:{}@127.0.0.1:9"),
        (MachineSettings, "ROADIE_REDIS_URL", "redis://:{}@127.0.0.1:9/0"),
        (ForumSwitch, "ROADIE_FORUM_URL", "https://me:{}@127.0.0.1:9"),
    ],
)
def test_a_password_that_breaks_its_address_is_refused_unseen(monkeypatch, group, name, value, password):
    assert "%2F" in refusal(monkeypatch, group, name, value.format(password))


@pytest.mark.parametrize("password", ["Zebra Quilt", "Zebra -Quilt", "'Zebra\\Quilt'"])
def test_a_proxys_password_is_refused_with_a_backslash_or_an_unquoted_space(monkeypatch, password):
    value = f"--proxy http://me:{password}@127.0.0.1:9"
    assert "%20" in refusal(monkeypatch, WorkerSettings, "ROADIE_YTDLP_ARGS", value)


def test_an_address_that_a_comment_cut_short_is_not_quoted(monkeypatch):
    assert "port" in refusal(monkeypatch, MachineSettings, "ROADIE_REDIS_URL", "redis://:Zebra")


@pytest.mark.parametrize(
    ("group", "field", "value"),
    [
        (WorkerSettings, "ytdlp_args", "--proxy http://127.0.0.1:9/ -u me@example.com"),
        (WorkerSettings, "ytdlp_args", "--proxy http://me:pw@[::1]:9 --cookies-from-browser firefox:/home/me@work"),
        (WorkerSettings, "ytdlp_args", "--extractor-args pot:base_url=http://127.0.0.1:9;other=1"),
        (MachineSettings, "redis_url", "redis://:back\\slash@127.0.0.1:9/0"),
        (MachineSettings, "redis_url", "unix:///run/redis@main/redis.sock"),
    ],
)
def test_a_setting_that_only_looks_like_one_is_accepted(monkeypatch, group, field, value):
    monkeypatch.setenv(f"ROADIE_{field.upper()}", value)
    assert getattr(load(group), field) == value
    assert logs.redact("/home/me/songs") == "/home/me/songs"


@pytest.mark.parametrize("password", USABLE)
def test_a_usable_password_is_hidden_wherever_a_program_quotes_it(monkeypatch, password):
    address = f"http://me:{password}@127.0.0.1:9"
    monkeypatch.setenv("ROADIE_YTDLP_ARGS", shlex.join(["--proxy", address]))
    load(WorkerSettings)
    assert logs.redact(f"Can't use {address} today") == "Can't use http://[hidden]@127.0.0.1:9 today"
    assert_hidden(logs.redact(f"{password} was refused"))


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("password", ["Zebra/Quilt", "Zebra#Quilt", "Zebra?a=Quilt", "Zebra Quilt"])
def test_a_failure_hides_the_password_of_a_proxy_in_the_environment(monkeypatch, processes, tmp_path, scheme, password):
    monkeypatch.setenv("http_proxy", f"{scheme}://me:{password}@{free_address()}")
    load(WorkerSettings)
    stream = {"url": f"http://{free_address()}/", "protocol": "http", "http_headers": {}}
    with pytest.raises(Exception, match=r"(?i)port|proxy|refused|parse") as raised:
        Ytdlp("--no-cache-dir --no-js-runtimes", 10).download(stream, tmp_path / "song", print)
    failure = Failure.of(raised.value)
    assert_hidden(failure.message)
    assert_hidden(str(explain(failure)))
