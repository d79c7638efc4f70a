"""The owner's tasks in Chromium, with every role running, behind a proxy with a path prefix."""

import re

import pytest
from playwright.sync_api import expect

from mediaserver.console.views.paging import PAGE_SIZE
from roadie.library.index import Index
from roadie.library.storage import Storage
from roadie.model.tracks import Track
from roadie.preloads.batches import Preloads
from roadie.settings.groups import StorageSettings
from sandbox.cluster import wait_until
from sandbox.youtube.quirks import ODD_TITLE
from tests.mediaserver.console.proxy import PREFIX, behind_a_prefix
from tests.mediaserver.console.support import library_of, stock
from tests.support import PATIENCE

SONGS = [
    Track("diemxua____", "Diễm Xưa", "Mai Lan", 10),
    Track("misnamed___", "Papr Lanterns", None, 10),
    Track("unwanted___", "Last Orders", "Harbour Lights", 10),
    Track("oddtitle___", ODD_TITLE, '"><img src=x onerror=alert(1)>', 10),
]


@pytest.fixture(scope="module")
def signed_in_page(cluster, youtube, browser):
    stock(cluster, youtube, SONGS)
    cluster.run_roles("fetch", "search", "preview", "serve")
    expect.set_options(timeout=PATIENCE * 1000)
    with behind_a_prefix(cluster.environment["ROADIE_BIND"]) as address, browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.goto(f"{address}/console")
        page.get_by_label("Console password").fill(cluster.console_password)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{address}/console/")
        yield page


@pytest.fixture
def page(signed_in_page):
    """It fails the test on a script error or anything that the content security policy blocked."""
    errors = []

    def note_error(error):
        errors.append(str(error))

    def note_message(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    signed_in_page.on("pageerror", note_error)
    signed_in_page.on("console", note_message)
    yield signed_in_page
    signed_in_page.remove_listener("pageerror", note_error)
    signed_in_page.remove_listener("console", note_message)
    assert not errors


def open_tab(page, name):
    page.get_by_role("navigation", name="Console").get_by_role("link", name=name).click()
    page.wait_for_load_state()


def wait_for_playback(page):
    wait_until(lambda: page.locator("video").evaluate("video => video.currentTime > 0"), "the video to play")


def find_in_library(page, query):
    open_tab(page, "Library")
    page.keyboard.press("/")
    page.keyboard.type(query)
    page.wait_for_url(re.compile(re.escape(f"q={query.replace(' ', '+')}") + "$"))


def test_the_cookies_keep_to_the_console(page):
    assert {cookie["path"] for cookie in page.context.cookies()} == {f"{PREFIX}/console"}


def test_search_preview_and_preload_without_the_preview_stopping(cluster, page):
    open_tab(page, "Add")
    page.get_by_label("Search YouTube").fill("lanterns")
    page.keyboard.press("Enter")
    first = page.locator("#results li").first
    wait_until(lambda: first.locator("img").evaluate("image => image.naturalWidth"), "the thumbnail")
    video_id = first.locator("[name=id]").input_value()

    first.get_by_role("button", name="Preview").press("Enter")
    wait_for_playback(page)
    page.locator("video").evaluate("video => { video.loop = true }")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#preloads")).to_contain_text("1 of 1 ready")

    expect(first.get_by_role("link", name="Added")).to_be_focused()
    assert page.locator("video").evaluate("video => !video.paused && video.src.includes('preview=1')")
    assert video_id in cluster.letsdj.tracks
    page.keyboard.press("Escape")
    expect(page.locator("#player")).to_be_hidden()
    page.reload()
    expect(first).to_contain_text("In the library")


def test_a_pasted_list_shows_each_match_and_each_failure(page):
    open_tab(page, "Add")
    page.get_by_label("One song, link").fill("slow river\nhttps://youtu.be/agegate____\nhttps://example.com/a.mp4")
    page.get_by_role("button", name="Preload the list").click()
    expect(page.locator("#summary")).to_contain_text("Finished")
    words, gated, foreign = page.locator("#lines li").all()
    expect(words).to_contain_text(re.compile("Slow River.*For “slow river”.*Ready", re.DOTALL))
    expect(gated).to_contain_text(re.compile("age-restricted.*--cookies", re.DOTALL))
    expect(foreign).to_contain_text("Failed")
    page.get_by_role("link", name="Show what needs you").click()
    expect(page.locator("#lines li")).to_have_count(2)


def test_an_unclear_files_columns_are_chosen_without_another_upload(cluster, page):
    open_tab(page, "Add")
    sheet = 'Wer;Was;Von wem\r\nAnna;"Déjà ""Vu"" <b>";Beyoncé\r\n'.encode("cp1252")
    page.get_by_label("Or a text").set_input_files({"name": "sheet.csv", "mimeType": "text/csv", "buffer": sheet})
    page.get_by_role("button", name="Preload the list").click()
    expect(page.get_by_role("alert")).to_contain_text("Von wem")
    page.get_by_label("Titles").select_option("2")
    page.get_by_label("Artists").select_option("3")
    page.get_by_label("The first row is").select_option("Headings")
    page.get_by_role("button", name="Preload with these columns").click()
    expect(page.locator("#summary")).to_contain_text("Finished")
    batch = Preloads(Storage(StorageSettings(data_dir=cluster.data_dir))).get(page.url.rpartition("=")[2])
    assert (batch.origin, [line.text for line in batch.preloads]) == ("sheet.csv", ['Beyoncé - Déjà "Vu" <b>'])
    assert "title from “Was”, artist from “Von wem”" in batch.note


def test_now_follows_the_party_and_leaves_the_focus_alone(cluster, page):
    open_tab(page, "Now")
    expect(page.locator("#workers li")).to_have_count(3)
    slow = cluster.letsdj.fetch("crawling___")
    expect(page.locator("#jobs")).to_contain_text(re.compile(r"Downloading \d+%"))
    link = page.locator("#jobs").get_by_role("link", name="crawling___")
    link.focus()
    cluster.letsdj.preview("private____")
    expect(page.locator("#failures li").first).to_contain_text(re.compile("is private.*Choose another", re.DOTALL))
    expect(link).to_be_focused()
    found = cluster.letsdj.search("youtu.be/crawling___").wait(PATIENCE)["results"][0]
    expect(page.locator("#jobs")).to_contain_text(found["title"])
    cluster.letsdj.cancel(slow)
    expect(page.locator("#jobs")).to_contain_text("All quiet")


def test_find_without_accents_and_play_by_keyboard(page):
    find_in_library(page, "diem xua mai")
    expect(page.locator("#found .title")).to_have_text(["Diễm Xưa"])
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    wait_for_playback(page)


def test_a_correction_reaches_the_list_and_letsdj(cluster, page):
    find_in_library(page, "lanterns papr")
    page.get_by_role("link", name="Edit Papr Lanterns").click()
    page.get_by_label("Artist").fill("Søren Blå")
    page.keyboard.press("Enter")
    expect(page.locator("#found li")).to_contain_text(["Søren Blå"])
    wait_until(lambda: cluster.letsdj.tracks["misnamed___"].get("artist") == "Søren Blå", "the sync")


def test_removal_warns_first_and_keeps_the_song_if_letsdj_refuses(cluster, page):
    find_in_library(page, "last orders")
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("link", name="Remove…").click()
    expect(page.locator("main")).to_contain_text("The sync token has to be Roadie’s own")
    with cluster.letsdj.faults.refusing_syncs(422, "not today"):
        page.get_by_role("button", name="Remove the song").click()
        expect(page.get_by_role("alert")).to_contain_text("lets.dj answered 422")
    assert library_of(cluster).find("unwanted___")

    page.get_by_role("button", name="Remove the song").click()
    expect(page.locator("#songs")).to_contain_text(re.compile("was removed.*0 songs found", re.DOTALL))
    assert not library_of(cluster).find("unwanted___")
    assert "unwanted___" not in cluster.letsdj.tracks
    assert "diemxua____" in cluster.letsdj.tracks


def test_a_long_title_with_markup_stays_text_and_fits_a_phone(page):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 340, "height": 700})
    for tab in ("Now", "Add"):
        open_tab(page, tab)
        assert fits()
    find_in_library(page, "script")
    expect(page.locator("#found .title")).to_have_text(ODD_TITLE)
    expect(page.locator("#found img, #found script, #found b")).to_have_count(0)
    assert fits()
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("Artist")).to_have_value(SONGS[-1].artist)
    assert fits()


def test_results_come_in_pages(cluster, page):
    Index(cluster.redis).put(Track(f"etude{n:06}", f"Étude {n:03}") for n in range(PAGE_SIZE + 1))
    find_in_library(page, "etude")
    expect(page.locator("#found li")).to_have_count(PAGE_SIZE)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#found .title")).to_have_text([f"Étude {PAGE_SIZE:03}"])


def test_a_live_page_says_when_its_session_has_ended(page):
    open_tab(page, "Now")
    cookies = page.context.cookies()
    page.context.clear_cookies()
    expect(page.locator("#message")).to_contain_text("You are signed out")
    page.context.add_cookies(cookies)
