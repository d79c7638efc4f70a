"""The owner's tasks in Chromium, with every role running, behind a proxy with a path prefix."""

import re
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
import requests
from playwright.sync_api import expect

from mediaserver.console.views.pages import PAGE_SIZE
from roadie.library.index import Index
from roadie.library.storage import Storage
from roadie.model.tracks import Track
from roadie.preloads.batches import Preloads
from roadie.settings.groups import StorageSettings
from sandbox.cluster import wait_until
from sandbox.youtube.quirks import ODD_TITLE
from tests.mediaserver.console.proxy import PREFIX, behind_a_prefix
from tests.mediaserver.console.support import library_of, signed_in, stock, words
from tests.support import PATIENCE, open_console

NOTHING = "qqqq zzzz"
SONGS = [
    Track("diemxua____", "Diễm Xưa", "Mai Lan", 10),
    Track("misnamed___", "Papr Lanterns", None, 10),
    Track("unwanted___", "Last Orders", "Harbour Lights", 10),
    Track("oddtitle___", ODD_TITLE, '"><img src=x onerror=alert(1)>', 10),
]


@pytest.fixture(scope="module")
def signed_in_page(cluster, youtube, browser):
    stock(cluster, youtube, SONGS)
    cluster.letsdj.allow_replacement = True
    cluster.run_roles("fetch", "search", "preview", "serve")
    expect.set_options(timeout=PATIENCE * 1000)
    with behind_a_prefix(cluster.environment["ROADIE_BIND"]) as address, browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        open_console(page, address, cluster.console_password)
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
    expect(page.locator("#results li").first).to_contain_text("Papr Lanterns")  # The library's own comes first.
    first = page.locator("#results li:has(img)").first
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
    worded, gated, foreign = page.locator("#lines li").all()
    expect(worded).to_contain_text(re.compile("Slow River.*For “slow river”.*Ready", re.DOTALL))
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
    # Past the button, the two views, printing and the tick.
    for key in (*["Tab"] * 6, "Enter"):
        page.keyboard.press(key)
    wait_for_playback(page)


def test_one_letter_is_searched_for_only_on_enter(page):
    open_tab(page, "Library")
    page.get_by_label("Search the library").fill("x")
    page.wait_for_timeout(400)
    assert "q=" not in page.url
    page.keyboard.press("Enter")
    page.wait_for_url("**/library?q=x")


def test_a_correction_reaches_the_list_and_letsdj(cluster, page):
    find_in_library(page, "lanterns papr")
    page.get_by_role("link", name="Edit Papr Lanterns").click()
    page.get_by_label("Artist").fill("Søren Blå")
    page.keyboard.press("Enter")
    expect(page.locator("#found li")).to_contain_text(["Søren Blå"])
    wait_until(lambda: cluster.letsdj.tracks["misnamed___"].get("artist") == "Søren Blå", "the sync")


def test_two_devices_corrections_both_stand_or_the_later_is_warned(cluster, page):
    def elsewhere(title):
        artist = library_of(cluster).find("misnamed___").artist
        signed_in(cluster).submit("song?id=misnamed___", title=title, artist=artist)

    find_in_library(page, "papr")
    page.get_by_role("link", name="Edit Søren").click()
    expect(page.get_by_label("Title")).to_have_value("Papr Lanterns")
    elsewhere("Tin Lamps")
    page.get_by_label("Artist").fill("Mira")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("Saved “Mira - Tin Lamps”.")
    expect(page.locator("#song-misnamed___")).to_be_in_viewport()
    expect(page.locator("#notice")).to_be_in_viewport()
    page.wait_for_url(lambda url: "saved" not in url)
    page.reload()
    expect(page.locator("#songs")).not_to_contain_text("Saved")

    page.get_by_role("link", name="Edit Mira").click()
    page.get_by_label("Title", exact=True).fill("Gas Lamps")
    elsewhere("Oil Lamps")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("It is now “Mira - Oil Lamps”")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#notice")).to_contain_text("Mira - Gas Lamps")


def test_a_songs_list_and_search_results_follow_its_name_and_its_removal(cluster, page):
    owner, song = signed_in(cluster), "renamed____"
    page.goto(urljoin(page.url, owner.submit("preload", id=song).headers["Location"]))
    expect(page.locator("#lines")).to_contain_text("Ready")
    owner.submit(f"song?id={song}", title="Better", artist="Named")
    page.reload()
    expect(page.locator("h1, #lines .title")).to_have_text(["Named - Better"] * 2)
    assert "Better Named" in words(owner.get(f"add?q=youtu.be/{song}"))
    assert cluster.letsdj.search(f"youtu.be/{song} key +1").wait(PATIENCE)["results"][0]["title"] == "Better [Key +1]"
    with cluster.letsdj.faults.refusing_syncs(422, "not today"):
        owner.submit(f"remove?id={song}")
        expect(page.locator("#lines .pill")).to_have_text("Being removed")
        wait_until(lambda: "lets.dj answered 422" in words(owner.get("library")), "the reason to show")
    expect(page.locator("#lines .pill")).to_have_text("Removed")


def test_songs_from_several_searches_go_together_once_a_damaged_one_has_been_seen_to(cluster, youtube, page):
    stock(cluster, youtube, [Track("regretted__", "Second Thoughts"), Track("damaged____", "Torn")])
    library_of(cluster).media_path("damaged____").with_suffix(".json").write_text("{")
    Index(cluster.redis).drop(["damaged____"])  # Or the index's copy would serve.
    find_in_library(page, "last orders")
    page.get_by_label("Select Harbour").check()
    page.get_by_label("Search the library").fill("https://youtu.be/regretted__")
    page.get_by_label("Select Second").press("Space")
    page.get_by_label("Search the library").fill("")
    expect(page.locator("#found li")).not_to_have_count(1)
    expect(page.locator(".tick :checked")).to_have_count(2)
    page.get_by_role("button", name="Remove…").click()
    expect(page.locator("main")).to_contain_text(re.compile("2 songs.*token has to be Roadie’s own", re.DOTALL))
    page.get_by_role("button", name="Remove the songs").click()
    page.get_by_role("button", name="Keep Second Thoughts").click()
    expect(page.locator("#leaving .title")).to_have_text(["Last Orders"])
    expect(page.locator("#selection")).to_be_hidden()

    page.get_by_role("link", name="Open that song").click()
    expect(page.get_by_label("Title")).to_have_value("damaged____")
    page.get_by_role("link", name="Remove…").click()
    page.get_by_role("button", name="Remove the song").click()
    page.wait_for_url("**/library")
    expect(page.locator("#leaving")).to_be_hidden()
    for held in (set(library_of(cluster).ids()), cluster.letsdj.tracks.keys()):
        assert held & {"unwanted___", "damaged____", "regretted__"} == {"regretted__"}


def test_saving_repairs_a_damaged_description(cluster, page):
    library_of(cluster).media_path("diemxua____").with_suffix(".json").write_text("{")
    find_in_library(page, "diem mai")
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_role("alert")).to_contain_text("description is damaged")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#notice")).to_be_visible()
    assert library_of(cluster).find("diemxua____").name == "Mai Lan - Diễm Xưa"


def test_history_leads_with_what_was_sung_and_names_what_guests_did_not_find(cluster, page):
    assert requests.get(cluster.letsdj.media_url("diemxua____"), timeout=PATIENCE).ok
    owner = signed_in(cluster)
    cluster.letsdj.search("Harbour Lights - Fog").wait(PATIENCE)
    wait_until(lambda: "Most played" in words(owner.get("history")), "the play")
    open_tab(page, "History")
    expect(page.locator("main h2").first).to_have_text("What the party sang")
    expect(page.locator("#sung .title")).to_have_text(["Mai Lan - Diễm Xưa"])
    expect(page.locator("#most-played li")).to_have_text(["Mai Lan - Diễm Xưa1 time"])
    expect(page.locator("#not-found li")).to_have_text(["Harbour Lights - Fog1 time"])
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "played,play,party,diemxua____,Mai Lan - Diễm Xưa" in download.value.path().read_text()


def test_a_long_title_with_markup_stays_text_and_fits_a_phone(page):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 340, "height": 700})
    for tab in ("Now", "Add", "History"):
        open_tab(page, tab)
        assert fits()
    find_in_library(page, "script")
    expect(page.locator("#found .title")).to_have_text(ODD_TITLE)
    expect(page.locator("#found img, #found script, #found b")).to_have_count(0)
    assert fits()
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("Artist")).to_have_value(SONGS[-1].artist)
    assert fits()


def test_results_come_in_pages_while_the_player_plays_on_and_covers_nothing(cluster, youtube, page):
    stock(cluster, youtube, (Track(f"etude{n:06}", f"Étude {n:03}") for n in range(PAGE_SIZE + 1)))
    find_in_library(page, "etude")
    expect(page.locator("#found li")).to_have_count(PAGE_SIZE)
    page.get_by_role("link", name="Play Étude 000").click()
    wait_for_playback(page)
    page.locator("video").evaluate("video => { video.loop = true }")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    pager = page.locator("#pager").bounding_box()
    assert pager["y"] + pager["height"] <= page.locator("#player").bounding_box()["y"]
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#found .title")).to_have_text([f"Étude {PAGE_SIZE:03}"])
    page.go_back()
    expect(page.locator("#found li")).to_have_count(PAGE_SIZE)
    assert page.locator("video").evaluate("video => !video.paused")


@contextmanager
def answered_late(page, pattern, ask=lambda: None):
    """The next such request gets its answer only after the block."""
    held = []
    page.route(pattern, lambda route: route.fallback() if held else held.append(route))
    ask()
    wait_until(lambda: page.evaluate("true") and held, "the request")
    response = held[0].fetch()
    yield
    with page.expect_request_finished(lambda request: request == held[0].request):
        held[0].fulfill(response=response)
    page.unroute(pattern)
    # By the end of a later request, the page has dealt with that answer.
    page.evaluate("fetch('session').then((response) => response.text())")


def test_a_late_refresh_does_not_undo_next(cluster, page):
    lines = "\n".join(f"https://example.com/{n}.mp4" for n in range(PAGE_SIZE + 1))
    page.goto(urljoin(page.url, signed_in(cluster).submit("add", list=lines).headers["Location"]))
    with answered_late(page, "**/batch?*page=1"):
        page.get_by_role("link", name="Next").click()
        expect(page.locator("#pager")).to_contain_text("Page 2")
    assert "Page 2" in page.locator("#pager").inner_text()

    # Nor does one that was asked for while the other page was on its way.
    held = []
    with answered_late(page, "**/batch?page=1&*", page.get_by_role("link", name="Previous").click):
        page.route("**/batch?*page=2", lambda route: held.append(route))
        wait_until(lambda: page.evaluate("true") and held, "a refresh")
    with page.expect_request("**/batch?*") as following:
        held[0].continue_()
    page.unroute("**/batch?*page=2")
    assert following.value.url.endswith("page=1")


def test_a_late_page_does_not_undo_a_search_nor_a_late_search_a_page(page):
    find_in_library(page, "etude")
    search = page.get_by_label("Search the library")
    with answered_late(page, "**/library?*page=2*", page.get_by_role("link", name="Next").click):
        search.fill("diem mai")
        expect(page.locator("#found .title")).to_have_text(["Diễm Xưa"])
    assert page.locator("#found .title").all_inner_texts() == ["Diễm Xưa"]

    find_in_library(page, "etude")
    with answered_late(page, "**/library?q=diem", lambda: search.fill("diem")):
        page.get_by_role("link", name="Next").click()
        expect(page.locator("#pager")).to_contain_text("Page 2")
    assert page.locator("#found .title").all_inner_texts() == [f"Étude {PAGE_SIZE:03}"]
    assert search.input_value() == "etude"


def test_a_late_added_does_not_land_on_another_searchs_song(page):
    page.goto(urljoin(page.url, "add?q=youtu.be/firstfound_"))
    with answered_late(page, "**/preload", page.locator("[data-preload]").click):
        page.get_by_label("Search YouTube").fill("youtu.be/secondfound")
        page.keyboard.press("Enter")
        expect(page.locator("#results [name=id]")).to_have_value("secondfound")
    assert "Added" not in page.locator("#results").inner_text()


def test_ticks_outlast_other_pages_and_the_removal_of_one_song(cluster, youtube, page):
    stock(cluster, youtube, [Track(f"ticked_{it}", f"Ticked {it}") for it in ("keep", "drop", "gone")])
    find_in_library(page, "ticked")
    for box in page.locator(".tick input").all():
        box.check()
    page.get_by_role("link", name="Edit Ticked keep").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/library?*")
    assert page.locator(".tick :checked").count() == 3

    page.get_by_role("link", name="Edit Ticked drop").click()
    page.get_by_role("link", name="Remove…").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Remove the song").click()
    expect(page.locator("#selection output")).to_have_text("2 selected")

    owner = signed_in(cluster)
    owner.submit("remove?id=ticked_gone")
    wait_until(lambda: owner.get("song?id=ticked_gone").status_code == 404, "its removal")
    page.get_by_role("button", name="Remove…").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Remove the song").click()
    expect(page.locator("#selection output")).to_have_text("0 selected")


def sign_in(cluster, page):
    page.get_by_label("Console password").fill(cluster.console_password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.wait_for_load_state()


def test_a_typed_list_outlasts_a_search_and_a_sign_in_but_not_its_sending(cluster, page):
    page.set_viewport_size({"width": 340, "height": 700})
    open_tab(page, "Add")
    typed = page.get_by_label("One song, link")
    typed.fill("https://youtu.be/diemxua____")
    page.get_by_label("Search YouTube").fill("lanterns")
    page.keyboard.press("Enter")
    expect(page.locator("#results")).to_be_visible()
    # Or the page might notice first.
    page.route("**/session", lambda route: route.abort())
    page.context.clear_cookies()
    page.get_by_role("button", name="Preload the list").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was sent")
    page.unroute("**/session")
    sign_in(cluster, page)
    assert page.url.endswith("/add?q=lanterns")
    expect(typed).to_have_value("https://youtu.be/diemxua____")
    page.get_by_role("button", name="Preload the list").click()
    page.wait_for_url("**/batch?*")
    assert page.get_by_role("link", name="Ready").bounding_box()["height"] >= 44
    open_tab(page, "Add")
    expect(typed).to_have_value("")


def test_an_older_tab_signs_every_tab_out_and_a_sign_in_leads_to_the_page_asked_for(cluster, page):
    open_tab(page, "Library")
    with page.context.new_page() as other:
        other.goto(urljoin(page.url, "library?q=diem+mai"))
        page.locator("header [name=csrf]").evaluate("field => { field.value = 'of an earlier session' }")
        page.get_by_role("button", name="Sign out").click()
        expect(other.get_by_label("Console password")).to_be_visible()
        sign_in(cluster, other)
        expect(other.locator("#found .title")).to_have_text(["Diễm Xưa"])
    sign_in(cluster, page)


def test_signing_out_forgets_what_was_typed_and_ticked_in_every_tab(cluster, page):
    find_in_library(page, "diem mai")
    page.get_by_label("Select Mai Lan").check()
    open_tab(page, "Add")
    page.get_by_label("One song, link").fill("A surprise for Anna")
    with page.context.new_page() as away:
        away.goto(page.url)
        away.get_by_label("One song, link").fill("A surprise for Ben")
        away.goto("about:blank")
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/login")
        assert "surprise" not in page.evaluate("JSON.stringify(sessionStorage)")
        sign_in(cluster, page)
        away.goto(urljoin(page.url, "add"))
        assert away.get_by_label("One song, link").input_value() == ""
    open_tab(page, "Library")
    assert page.locator("#selection output").text_content() == "0 selected"


def test_a_late_session_check_does_not_bring_back_an_old_token(cluster, page):
    def check():
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    open_tab(page, "History")
    token, again = page.locator("header [name=csrf]"), signed_in(cluster)
    with answered_late(page, "**/session", check):
        (cookie,) = (it for it in page.context.cookies() if it["name"] == "roadie_session")
        page.context.add_cookies([cookie | {"value": again.cookies["roadie_session"]}])
        check()
        expect(token).to_have_value(again.token)
    assert token.input_value() == again.token


def test_a_live_page_goes_to_the_login_when_its_session_has_ended(cluster, page):
    open_tab(page, "Now")
    page.context.clear_cookies()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    sign_in(cluster, page)
