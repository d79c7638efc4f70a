"""The demo's own parts. The test speaks for the provider, so no role runs here."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from sandbox.demo.check import ScriptedParty
from sandbox.demo.page import SUGGESTIONS, party_page
from sandbox.installation import without_own_settings
from sandbox.youtube.quirks import ODD_TITLE
from tests.sandbox.provider import Provider


@pytest.fixture
def page(browser):
    expect.set_options(timeout=30_000)
    with browser.new_context() as context:
        yield context.new_page()


def test_the_users_settings_and_proxies_stay_out():
    inherited = {"PATH": "/bin", "ROADIE_REDIS_URL": "x", "roadie_bind": "x", "https_proxy": "x", "ALL_PROXY": "x"}
    assert without_own_settings(inherited) == {"PATH": "/bin"}


def test_the_page_searches_queues_and_removes(letsdj, page):
    provider, hosts = Provider(letsdj), set()
    provider.sync(limits={"pendingFetchesPerRoom": 1})
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    with party_page(letsdj) as url:
        page.goto(url)
        page.get_by_role("searchbox").fill("diễm xưa")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Searching…")).to_be_visible()
        search = letsdj.jobs[provider.claim()[0]]
        assert search.payload["term"] == "diễm xưa"
        song = {"externalId": "oddtitle___", "title": ODD_TITLE, "thumbnailUrl": "https://thumbnails.invalid/a.jpg"}
        provider.report(search, "done", results=[song, {"externalId": "another____", "title": "Another"}])
        expect(page.locator("#results .title").first).to_have_text(ODD_TITLE)

        page.get_by_role("button", name="Queue").first.click()
        expect(page.get_by_role("button", name="Play")).to_be_disabled()
        fetch = letsdj.jobs[provider.claim()[0]]
        provider.report(fetch, phase="downloading", percent=42)
        expect(page.get_by_text("Downloading 42%")).to_be_visible()

        page.get_by_role("button", name="Queue").last.click()
        expect(page.get_by_role("alert")).to_have_text(
            "Only 1 song can be on the way at once. Try again when one is ready."
        )
        page.get_by_role("button", name="Remove").click()
        expect(page.get_by_text("Nothing is queued yet.")).to_be_visible()
    assert provider.poll().json()["cancelled"] == [fetch.id]
    assert hosts == {"127.0.0.1"}


def test_a_suggestion_is_searched_for_with_one_click(letsdj, page):
    provider = Provider(letsdj)
    provider.sync()
    with party_page(letsdj) as url:
        page.goto(url)
        page.get_by_role("button", name=SUGGESTIONS[0]).click()
        expect(page.get_by_text("Searching…")).to_be_visible()
    assert letsdj.jobs[provider.claim()[0]].payload["term"] == SUGGESTIONS[0]


@pytest.mark.parametrize("headers", [{"Origin": "https://elsewhere.invalid"}, {"Host": "elsewhere.invalid"}])
def test_other_sites_cannot_use_the_page(letsdj, headers):
    with party_page(letsdj) as url:
        assert Provider(letsdj).post(f"{url}/add", data="abcdefghijk", headers=headers).status_code == 403
    assert letsdj.jobs == {}


def test_the_check_fails_when_nobody_answers(letsdj, monkeypatch, capsys):
    monkeypatch.setattr("sandbox.demo.check.JOB_SECONDS", 0)
    assert not ScriptedParty(letsdj).play()
    assert capsys.readouterr().out.startswith("FAILED  search:")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        demo = subprocess.run([sys.executable, "-m", "sandbox.demo", "--port", port], capture_output=True, text=True)
    assert demo.returncode == 1
    assert demo.stderr.startswith(f"The party page can't use port {port}")
