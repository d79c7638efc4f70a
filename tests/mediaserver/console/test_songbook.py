"""Browsing, printing and preloading a collection with duplicates, folders and several scripts."""

import html
import re

import pytest
from playwright.sync_api import expect

from mediaserver.console.views.pages import PAGE_SIZE
from roadie.model.keys import key_id
from roadie.model.tracks import Track
from sandbox.cluster import wait_until
from sandbox.collection import SHELVES, write_shelves
from tests.mediaserver.console.support import signed_in, stock, words
from tests.support import PATIENCE, open_console, quick_cluster

PATHS = [
    *SHELVES,
    *(f"Many/Étude {number:02}/Pianist - Étude {number:02}.zip" for number in range(PAGE_SIZE - 1)),
    *(f"Many/Pianist - Waltz {number}.zip" for number in range(3)),
    *("Odd/Wombat - Kettle.zip", "Odd/Walrus - Teapot.zip", "Misspelt/Mira - Papr Moon.zip"),
    "<b>Caf\udce9 & co/Zed - <i>Last Call.zip",
]
STORED = [
    Track("saltroad___", "Salt Road", "Okra Velvet", 10),
    Track(key_id("saltroad___", -2), "Salt Road [Key -2]", "Okra Velvet", 10),
    Track("downloaded_", "Salt Road Blues", "Harbour Lights", 10),
]


@pytest.fixture(scope="module")
def cluster(processes, tmp_path_factory):
    write_shelves(folder := tmp_path_factory.mktemp("karaoke"), PATHS, 2)
    with quick_cluster(ROADIE_COLLECTION=str(folder), ROADIE_PREFER_DISCS="MN, LK") as cluster:
        stock(cluster, cluster.youtube, STORED)
        cluster.run_roles("fetch", "preview", "serve")
        wait_until(lambda: cluster.redis.exists("roadie:collection:report"), "the first scan")
        yield cluster
        print(cluster.log)


@pytest.fixture(scope="module")
def owner(cluster):
    return signed_in(cluster)


def texts(answer, kind):
    assert answer.status_code == 200
    return [html.unescape(it) for it in re.findall(f'class="{kind}[^>]*>([^<]+)<', answer.text.partition("found")[2])]


def follow(owner, answer, label):
    links = re.findall(r'<a [^>]*href="([^"]+)"[^>]*>(.*?)</a>', answer.text, re.DOTALL)
    return owner.get(html.unescape(next(address for address, inside in links if label in html.unescape(inside))))


def file_id(services, query):
    return next(iter(services.collection.find(query)))


def test_a_search_gives_each_song_one_row_with_its_versions_ranked(owner):
    answer = owner.get("library?q=salt+road")
    assert texts(answer, "title") == ["Salt Road", "Salt Road Blues"]
    assert texts(answer, 'version"') == [
        *(f"Salt Road [{disc}-01]" for disc in ("MN2002", "LK1001")),
        "Salt Road",
        "Salt Road [EN3003-01]",
        "Salt Road [Key -2]",
        "Salt Road [Guide Vocal, LK1001-05]",
    ]
    assert re.findall(r'name="song:(.*?)"', answer.text) == [it.external_id for it in STORED]


def test_a_song_that_is_found_by_one_disc_shows_all_its_versions(owner):
    assert len(texts(owner.get("library?q=glass+EN3003"), 'version"')) == 3


def test_the_librarys_songs_can_be_seen_alone(owner):
    answer = follow(owner, owner.get("library?q=okra"), "In the library")
    assert texts(answer, 'version"') == ["Salt Road", "Salt Road [Key -2]"]
    assert "Glass Harbour" not in answer.text


def test_artists_lead_to_their_songs(owner):
    artists = owner.get("library?view=artists&letter=o")
    assert "1 artist" in words(artists)
    assert "Okra Velvet 7 songs" in words(artists)
    assert len(texts(follow(owner, artists, "Okra Velvet"), "title")) == 7
    assert "林曉雲" in texts(owner.get("library?view=artists&letter=%23"), "title")


def test_a_folders_subfolders_and_songs_share_its_pages(owner):
    first = follow(owner, owner.get("library?view=folders"), "Many")
    assert texts(first, "title")[-2:] == [f"Étude {PAGE_SIZE - 2}", "Waltz 0"]
    assert texts(follow(owner, first, "Next"), "title") == ["Waltz 1", "Waltz 2"]
    assert "There are no songs here" in words(owner.get("library?view=folders&folder=../"))


def test_a_folder_with_markup_and_another_encoding_opens_and_stays_text(owner):
    folder = follow(owner, owner.get("library?view=folders"), "<b>Caf")
    assert texts(folder, "title") == ["<i>Last Call"]
    for answer in (folder, follow(owner, folder, "Print"), follow(owner, folder, "Preload this folder")):
        assert "&lt;b&gt;Caf" in answer.text
        assert "<b>" not in answer.text
        assert "<i>Last" not in answer.text


def test_the_songbook_has_one_line_for_each_song_in_either_order(owner):
    by_artist, by_title = words(owner.get("songbook")), words(owner.get("songbook?by=title"))
    assert "Okra Velvet Glass Harbour Long Way Home Paper Kite Salt Road Tin Roof" in by_artist
    assert "S Salt Road Okra Velvet Salt Road Blues Harbour Lights T" in by_title
    assert "Waltz 2" in by_artist
    assert "Discs 4 songs" in words(owner.get("songbook?view=folders&folder=Discs/"))
    assert "Songbook 2 songs" in words(owner.get("songbook?view=library"))


def test_a_files_name_is_corrected_before_it_is_fetched(owner, services):
    song = file_id(services, "papr moon")
    form = follow(owner, owner.get("library?view=folders&folder=Misspelt/"), "Edit")
    assert "damaged" not in form.text
    assert "Remove" not in form.text
    saved = owner.submit(f"song?id={song}&view=folders&folder=Misspelt/", title="Paper Moon", artist="Mira")
    assert "Saved “Mira - Paper Moon”" in words(back := owner.get(saved.headers["Location"]))
    assert texts(back, "title") == ["Paper Moon"]
    assert "<bdi>Misspelt</bdi>" in back.text
    assert file_id(services, "paper moon mira") == song
    assert services.index.get([song]) == {}


def test_choosing_a_sound_leads_back_to_the_same_folder(owner):
    sounds = follow(owner, owner.get("library?view=folders&folder=80s/"), "Sound")
    assert "80s/The Velvet Pylons - Neon Summer.zip" in words(sounds)
    assert 'class="back" href="library?view=folders&amp;folder=80s%2F&amp;page=1"' in sounds.text


def test_a_folder_is_turned_round_and_back(owner):
    for titles in (["Wombat", "Walrus"], ["Teapot", "Kettle"]):
        answer = owner.get(owner.submit("turn?folder=Odd/").headers["Location"])
        assert "have changed places" in words(answer)
        assert texts(answer, "title") == titles


def test_a_folder_is_preloaded_after_its_size_is_told(cluster, owner, services):
    told = words(owner.get("folder?folder=Duets/"))
    assert re.search(r"Preloading 1 song takes about \d+\.\d kB, and [\d.]+ [MGT]B is free\.", told)
    assert services.preloads.open_ids() == []
    its_list = owner.submit("folder?folder=Duets/").headers["Location"]
    assert "Two Tickets" in words(owner.get(its_list))
    wait_until(lambda: file_id(services, "two tickets") in cluster.letsdj.tracks, "the preload")
    assert "There is nothing to preload. In the library: 1 song." in words(owner.get("folder?folder=Duets/"))


def test_a_version_is_marked_and_unmarked_on_a_phone(cluster, services, browser):
    with browser.new_context(viewport={"width": 340, "height": 700}) as context:
        expect.set_options(timeout=PATIENCE * 1000)
        open_console(page := context.new_page(), cluster.base_url, cluster.console_password)
        page.goto(f"{cluster.base_url}/console/library?view=artists&artist=Okra+Velvet")
        song = page.locator("details", has_text="Velvet Morning")
        song.get_by_text("3 versions").click()
        for disc, first in (("EN3003", "EN3003"), ("LK1001", "LK1001"), ("LK1001", "MN2002")):
            song.get_by_role("button", name=f"Prefer Okra Velvet - Velvet Morning [{disc}").click()
            expect(song.locator(".version").first).to_contain_text(first)
            expect(song.locator("[aria-pressed=true]")).to_have_count(int(disc == first))
        expect(page.locator("#found h2")).to_have_text("7 songs by Okra Velvet")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role("link", name="Print a songbook").click()
        expect(page.get_by_role("button", name="Print")).to_be_visible()
        page.emulate_media(media="print")
        expect(page.get_by_role("navigation")).to_be_hidden()
