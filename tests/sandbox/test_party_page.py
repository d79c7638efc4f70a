"""The party page on guests' phones. The test speaks for the provider."""

import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from sandbox.cluster import wait_until
from sandbox.demo.page import party_page
from sandbox.serving import Handler, Server
from tests.sandbox.provider import Provider

IDS = [f"song{number}______" for number in range(10)]
IDLE = "Preview a song, or queue one and play it."


@pytest.fixture(scope="module")
def media():
    command = "ffmpeg -v error -f lavfi -i color=s=32x18:r=1:d=30 -movflags frag_keyframe+empty_moov -f mp4 -"
    video = subprocess.check_output(command.split())

    class Media(Handler):
        def do_GET(self):  # noqa: N802
            self.send(200, video, {"Content-Type": "video/mp4", "Access-Control-Allow-Origin": "*"})

    server = Server("127.0.0.1", 0, Media)
    server.start()
    yield server.url
    server.stop()


class Room:
    def __init__(self, letsdj, browser, media, stack):
        self.letsdj, self.browser, self.media, self.stack = letsdj, browser, media, stack
        self.provider, self.url = Provider(letsdj), stack.enter_context(party_page(letsdj))
        self.sync()

    def sync(self, *ids, **fields):
        self.provider.sync(*ids, baseUrl=self.media, **fields)

    def answer(self, state="done", **fields):
        (job_id,) = wait_until(self.provider.claim)
        self.provider.report(self.letsdj.jobs[job_id], state, **fields)

    def queue(self, *ids):
        self.sync(*ids)
        for each in ids:
            self.provider.post(f"{self.url}/add", data=each)
            self.answer()

    def phone(self):
        context = self.browser.new_context(viewport={"width": 390, "height": 664}, has_touch=True, is_mobile=True)
        page = self.stack.enter_context(context).new_page()
        page.goto(self.url)
        return page

    def search(self, page):
        page.get_by_role("searchbox").fill("song")
        page.keyboard.press("Enter")
        self.answer(results=[{"externalId": each, "title": each} for each in IDS])
        return page.locator("#results li")


@pytest.fixture
def room(letsdj, browser, media):
    expect.set_options(timeout=30_000)
    with ExitStack() as stack:
        yield Room(letsdj, browser, media, stack)


def play(page, place=0):
    page.get_by_role("button", name="Play").nth(place).tap()
    expect(page.locator("#player")).to_have_js_property("readyState", 4)


def expect_silence(page):
    expect(page.locator("#caption")).to_have_text(IDLE)
    expect(page.locator("#player")).to_have_js_property("paused", True)


def test_the_queue_and_screen_follow_the_owners_corrections_and_removals(room):
    room.queue(IDS[0])
    page = room.phone()
    play(page)
    room.sync(tracks=[{"externalId": IDS[0], "title": "Corrected"}])
    expect(page.locator("#caption")).to_have_text("Now playing: Corrected")

    room.sync(final=True)
    expect(page.locator("#queue .words")).to_have_text("CorrectedRemoved from the library")
    expect(page.get_by_role("button", name="Play")).to_be_disabled()
    expect_silence(page)
    assert page.locator("#rules").text_content() == ""

    room.provider.poll(max=0)
    expect(page.locator("#rules")).to_contain_text("Rule broken, max out of range")


def test_a_search_and_a_preview_belong_to_their_device(room):
    room.queue(IDS[0])
    singer, guest = room.phone(), room.phone()
    play(singer)
    first = room.search(guest).first
    expect(first).to_be_in_viewport(ratio=1)
    first.get_by_text("Preview").tap()
    room.answer()
    expect(guest.locator("#caption")).to_have_text(f"Preview: {IDS[0]}")

    room.queue(IDS[2])
    expect(singer.locator("#queue li")).to_have_count(2)
    assert singer.locator("#caption").text_content() == f"Now playing: {IDS[0]}"
    assert singer.locator("#results li").count() == 0


def test_a_second_quick_tap_changes_nothing_more(room):
    room.queue(*IDS[:8])
    page = room.phone()
    expect(page.locator("#queue li")).to_have_count(8)
    expect(page.get_by_role("searchbox")).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("For another key")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") == 0

    page.get_by_role("link", name="Queue (8)").tap()
    box = page.get_by_role("button", name="Remove").first.bounding_box()
    # With the page's clock held, the second tap is quick on any machine.
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    wait_until(lambda: page.clock.run_for(50) or page.locator("#queue li").count() == 7)
    page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    page.clock.resume()

    add = room.search(page).last.locator(".add")
    add.dblclick()
    expect(add).to_have_text("✓ Queued")
    expect(page.locator("#queue .title")).to_have_text([*IDS[1:8], IDS[9]])
    assert len(room.provider.claim()) == 1


def test_now_playing_outlasts_a_failed_preview_but_not_its_song(room):
    room.queue(*IDS[:2])
    page = room.phone()
    row = room.search(page).last
    play(page)
    row.get_by_text("Preview").tap()
    room.answer("failed", error="That video is private.")
    expect(row).to_contain_text("That video is private.")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert page.locator("#caption").text_content() == f"Now playing: {IDS[0]}"

    page.get_by_role("button", name="Remove").first.tap()
    expect_silence(page)

    play(page)
    page.locator("#player").evaluate("player => { player.playbackRate = 16 }")
    expect_silence(page)
