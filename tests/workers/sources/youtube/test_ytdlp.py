"""The real yt-dlp on YouTube's bad days, and with the owner's cookies and plugins."""

import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from roadie.model.failures import Cause, Failure
from sandbox.youtube.moods import HANG_UP, HEADSET, TV, Mood
from tests.support import quick_youtube, toolbox, write_cookies
from workers.runner.handle import Runner
from workers.sources.youtube import questions
from workers.sources.youtube.song import make_song
from workers.sources.youtube.streams import choose
from workers.sources.youtube.warm import warm_up, ytdlp_of

SONG = "anysong____"
WITHHELD = {TV: "withhold", HEADSET: "withhold"}
UNSOLVED = {TV: "challenge", HEADSET: "withhold all"}

TOKEN_PLUGIN = """
from yt_dlp.extractor.youtube.pot.provider import PoTokenProvider, PoTokenResponse, register_provider

@register_provider
class FixedPTP(PoTokenProvider):
    _SUPPORTED_CLIENTS = _SUPPORTED_CONTEXTS = _SUPPORTED_EXTERNAL_REQUEST_FEATURES = None

    def is_available(self):
        return True

    def _real_request_pot(self, request):
        return PoTokenResponse("dG9rZW4x")
"""
BOTH_FAMILIES = """
import socket

look_up = socket.getaddrinfo

def both(host, *rest, **options):
    hosts = ["::1", "::1", "127.0.0.1"] if host == "localhost" else [host]
    return [found for each in hosts for found in look_up(each, *rest, **options)]

socket.getaddrinfo = both
"""


@pytest.fixture(scope="module")
def server(processes):
    with quick_youtube() as server:
        yield server


@pytest.fixture
def standin(server):
    server.mood = Mood()
    server.stats.clear()
    return server


@pytest.fixture
def tools_with(standin):
    return lambda options="": toolbox(f"{standin.ytdlp_args} --no-cache-dir {options}")


def names(video):
    return "+".join(stream.format["format_id"] for stream in choose(video.streams, 720).streams)


def test_threads_that_need_ytdlp_at_once_share_one_and_leave_stderr_alone(tools_with, tmp_path):
    tools = tools_with(f"--cookies {write_cookies(tmp_path / 'cookies.txt', 'me')}")
    stderr, together = sys.stderr, threading.Barrier(4)

    def load(_):
        together.wait()
        return ytdlp_of(tools)

    with ThreadPoolExecutor(together.parties) as threads:
        assert len(set(threads.map(load, range(together.parties)))) == 1
    assert sys.stderr is stderr


def test_a_usual_extraction_reads_no_manifest(standin, tools_with):
    standin.mood = Mood(offers_hls=True, treatments={TV: "withhold"})
    assert names(questions.extract(tools_with(), SONG)) == "136+140"
    assert standin.stats["calls"] == 4


@pytest.mark.parametrize(
    ("mood", "cause"),
    [
        (Mood(outages={TV: 429, HEADSET: 429}), Cause.RATE_LIMIT),
        (Mood(outages={TV: 429, HEADSET: 503}), Cause.RATE_LIMIT),
        (Mood(outages={TV: 503, HEADSET: 500}), Cause.NETWORK),
        (Mood(outages={TV: 403, HEADSET: 403}), Cause.CLIENT_REFUSED),
        (Mood(outages={TV: HANG_UP, HEADSET: HANG_UP}), Cause.NETWORK),
        (Mood(outages={"script": 503}, treatments=UNSOLVED), Cause.NETWORK),
        (Mood(treatments=UNSOLVED), Cause.EXTRACTOR),
        (Mood(treatments={TV: "withhold all", HEADSET: "withhold all"}), Cause.CLIENT_REFUSED),
    ],
)
def test_a_failure_behind_a_page_that_loads_is_named_and_retried(standin, tools_with, mood, cause):
    standin.mood = mood
    with pytest.raises(Failure) as caught:
        questions.extract(tools_with(), SONG)
    assert caught.value.cause is cause
    assert caught.value.policy.tries > 1


@pytest.mark.parametrize("treatment", ["withhold", "withhold all"])
def test_withheld_streams_come_over_hls(standin, tools_with, treatment):
    standin.mood = Mood(offers_hls=True, treatments={TV: treatment, HEADSET: treatment})
    video = questions.extract(tools_with(), SONG)
    assert (names(video), video.setback) == ("95", None)


@pytest.mark.parametrize(
    ("mood", "setback"),
    [
        (Mood(treatments=WITHHELD), None),
        (Mood(treatments=WITHHELD, outages={HEADSET: 503}), Cause.NETWORK),
        (Mood(treatments=WITHHELD, outages={"manifest": 429}, offers_hls=True), Cause.RATE_LIMIT),
    ],
)
def test_a_poor_copy_says_whether_a_better_one_may_come(standin, tools_with, mood, setback):
    standin.mood = mood
    video = questions.extract(tools_with(), SONG)
    assert (names(video), video.setback) == ("18", setback)


def test_a_replaced_cookie_file_is_used_at_once_and_a_broken_one_is_not(standin, tools_with, tmp_path, capfd):
    standin.mood = Mood(accounts={"new"}, wants_account=True)
    tools = tools_with(f"--cookies {write_cookies(cookies := tmp_path / 'cookies.txt', 'old')}")
    with pytest.raises(Failure, match="not a bot"):
        questions.extract(tools, SONG)
    assert ytdlp_of(tools).sign_in == "revoked"
    assert "no longer valid" in questions.take_warnings(tools)[0]

    text = write_cookies(cookies, "new").read_text()
    assert questions.extract(tools, SONG).streams
    assert (ytdlp_of(tools).sign_in, questions.take_warnings(tools), cookies.read_text()) == ("signed in", [], text)

    for damage in (lambda: cookies.write_text("LOGIN_INFO secret\n"), cookies.unlink):
        damage()
        assert questions.extract(tools, SONG).streams
        (warning,) = questions.take_warnings(tools)
        assert "earlier cookies stay in use" in warning
        assert "secret" not in warning + capfd.readouterr().err


@pytest.mark.parametrize(("expires", "state"), [(0, "signed in"), (4102444800, "signed in"), (10**9, "expired")])
def test_cookies_are_judged_by_their_expiry(tools_with, tmp_path, expires, state):
    tools = tools_with(f"--cookies {write_cookies(tmp_path / 'cookies.txt', 'me', expires)}")
    assert ytdlp_of(tools).sign_in == state
    assert bool(questions.take_warnings(tools)) == (state == "expired")


def test_cookies_of_another_site_hold_no_account(tools_with, tmp_path):
    cookies = write_cookies(tmp_path / "cookies.txt", "me")
    cookies.write_text(cookies.read_text().replace(".youtube", ".notyoutube"))
    assert ytdlp_of(tools_with(f"--cookies {cookies}")).sign_in == "signed out"
    assert ytdlp_of(tools_with()).sign_in is None


def test_a_token_provider_in_plugin_dirs_is_used_and_a_broken_plugin_is_named(standin, tmp_path):
    (folder := tmp_path / "plugins/mine/yt_dlp_plugins/extractor").mkdir(parents=True)
    (folder / "tokens.py").write_text(TOKEN_PLUGIN)
    (folder / "broken.py").write_text("import nothing_of_the_kind")
    options = f"{standin.ytdlp_args} --plugin-dirs {tmp_path}/plugins --extractor-args youtube:player_client=mweb"
    with closing(Runner(options, 10, tmp_path)) as runner:
        runner.refresh()
        assert runner.call(questions.describe_extras) == (None, ("tokens",))
        assert "broken failed to load: ModuleNotFoundError" in runner.call(questions.take_warnings)[0]
        assert "pot=dG9rZW4x" in runner.call(questions.extract, SONG).streams[0].format["url"]


def test_a_missing_plugin_folder_is_a_wrong_option(processes, tmp_path):
    with closing(Runner(f"--plugin-dirs {tmp_path}/absent", 10, tmp_path)) as runner:
        runner.refresh()
        with pytest.raises(Failure, match="Invalid plugin directory"):
            runner.call(warm_up)


@pytest.fixture
def silent_ipv6(standin):
    """The stand-in's port on [::1], where a full backlog drops every new connection as a broken route does."""
    address = ("::1", int(standin.url.rpartition(":")[2]))
    with ExitStack() as stack:
        try:
            stack.enter_context(socket.create_server(address, family=socket.AF_INET6, backlog=0))
        except OSError:
            pytest.skip("This machine has no IPv6 loopback.")
        for _ in range(3):
            filler = stack.enter_context(socket.socket(socket.AF_INET6))
            filler.setblocking(False)
            filler.connect_ex(address)
        yield f"--proxy http://localhost:{address[1]} --no-check-certificates"


def test_a_download_falls_back_on_ipv4_before_it_counts_as_stalled(
    standin, silent_ipv6, tools_with, tmp_path, monkeypatch
):
    video = questions.extract(tools_with(), SONG)
    (tmp_path / "sitecustomize.py").write_text(BOTH_FAMILIES)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with closing(Runner(silent_ipv6, 3, tmp_path, warm_up)) as runner:
        runner.refresh()
        assert runner.call(make_song, choose(video.streams, 720), video.seconds, tmp_path, 10**9, None).exists()
