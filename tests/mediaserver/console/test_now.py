"""The Now page in Chromium, while the things that it reports on fail."""

import os
import signal

import pytest
from playwright.sync_api import expect

from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.tracks import Track
from roadie.monitoring.playback import PLAYBACK, Playback
from roadie.monitoring.troubles import Finding
from sandbox.cluster import wait_until
from tests.mediaserver.console.support import Client
from tests.support import PATIENCE, open_console, take


@pytest.fixture(scope="module")
def server(cluster):
    process = cluster.role("serve")
    wait_until(cluster.is_serving, "the server to start")
    return process


@pytest.fixture(scope="module")
def page(cluster, server, browser):
    expect.set_options(timeout=PATIENCE * 1000)
    with browser.new_context() as context:
        page = context.new_page()
        open_console(page, cluster.base_url, cluster.console_password)
        yield page


def test_it_leads_with_whether_guests_can_play_and_tells_a_dead_workers_job(cluster, services, page):
    expect(page.locator("#board > :first-child")).to_contain_text("Guests can't search or queue new songs.")
    PLAYBACK.write(cluster.redis, Playback(Finding("fail", "The <b>proxy</b> is down.", "Start `it`.")))
    services.index.put([Track("file.abc", "From a Disc")])
    services.board.add([Job(purposes.FETCH, "key.up2-file-abc", id="job", timeout_seconds=600)])
    work = f"roadie:work:named:{take(services.board, host='gone').work}"
    cluster.redis.hincrby(work, "started_at", -60_000)

    answer = page.locator("#board > :first-child")
    expect(answer).to_contain_text("Guests can't search, queue new songs or play. The <b>proxy</b> is down. No poller")
    expect(answer).to_contain_text("Start it.")
    expect(page.get_by_text("proxy")).to_have_count(1)
    expect(page.locator("#jobs li")).to_have_text(
        "From a Disc [Key +2] Fetch fetch@gone Its worker is gone", use_inner_text=True
    )
    expect(page.locator("#jobs a")).to_have_count(0)


def test_it_looks_stale_without_redis_and_recovers_even_if_loaded_meanwhile(cluster, page):
    cluster.redis_server.terminate()
    cluster.redis_server.wait()
    expect(page.locator("#answer")).to_have_css("filter", "grayscale(1)")
    expect(page.locator("#message")).to_contain_text("Redis is not answering")
    late = page.context.new_page()
    assert late.goto(page.url).status == 503
    cluster.start_redis()
    expect(late.locator("#figures")).to_be_visible()
    late.close()
    expect(page.locator("#answer")).to_have_css("filter", "none")
    expect(page.locator("#message")).to_be_empty()


def test_it_says_when_the_media_server_hangs(server, page):
    os.killpg(server.pid, signal.SIGSTOP)
    try:
        expect(page.locator("#message")).to_contain_text("The media server is not answering")
        expect(page.locator("#answer")).to_have_css("filter", "grayscale(1)")
    finally:
        os.killpg(server.pid, signal.SIGCONT)
    expect(page.locator("#answer")).to_have_css("filter", "none")


def test_signing_out_without_redis_says_so_and_ends_the_session_once_it_is_back(cluster, page):
    copy = Client(cluster.base_url)
    copy.cookies.update({it["name"]: it["value"] for it in page.context.cookies()})
    assert copy.is_signed_in()
    cluster.redis_server.terminate()
    cluster.redis_server.wait()
    try:
        assert "Set-Cookie" not in copy.submit("logout", {"Sec-Fetch-Site": "same-site"}).headers
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/logout")
        assert page.locator("h1").inner_text() == "This browser is signed out"
    finally:
        cluster.start_redis()
    page.get_by_role("link", name="Back to the console").click()
    expect(page.get_by_label("Console password")).to_be_visible()
    assert not copy.is_signed_in()
