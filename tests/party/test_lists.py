"""Lists and guests' searches, against a catalogue with near misses."""

import re

import pytest
from playwright.sync_api import expect

from roadie.preloads.lists import read_lines
from roadie.preloads.records import PreloadState
from sandbox.cluster import wait_until
from sandbox.victims import frozen
from sandbox.youtube import REFUSALS, catalogue
from tests.songs import finished, link, preload
from tests.support import DONE, PATIENCE, open_console, quick_cluster

LANTERNS = catalogue.song("Marlow Finch", "Paper Lanterns")
KITCHEN = catalogue.song("Ilse Varga", "Winter Kitchen")
RIVER = catalogue.song("Harbour Lights", "Slow River")


@pytest.fixture(scope="module")
def shared_party(processes):
    with quick_cluster(ROADIE_BLOCK_CHANNELS="Some Other, BLOCKED one") as cluster:
        cluster.letsdj.allow_replacement = True
        yield cluster.run_roles("fetch", "search", "preview", "serve")


@pytest.fixture
def cluster(party):
    return party


def ids(job):
    return [result["externalId"] for result in job.wait(PATIENCE)["results"]]


def test_a_dry_run_shows_each_verdict_and_stores_nothing(cluster, roadie):
    result = roadie(cluster, "add", "--dry-run", LANTERNS.request, KITCHEN.request, "bring snacks!!")
    assert re.findall(r"^(\w+) +line", result.stdout, re.MULTILINE) == ["take", "unsure", "failed"]
    assert any(
        LANTERNS.id(cut) in result.stdout.splitlines()[0] for cut in ("karaoke", "title first", "in the style of")
    )
    assert (result.exit_code, cluster.youtube.downloads, list(cluster.data_dir.glob("preloads/**/*.json"))) == (
        1,
        {},
        [],
    )


def test_a_refused_cut_gives_way_and_an_unsure_line_downloads_nothing(cluster, roadie):
    orders = catalogue.song("Harbour Lights", "Last Orders")
    first = re.search(r"\((.{11})\)", roadie(cluster, "add", "--dry-run", orders.request).stdout)[1]
    cluster.youtube.videos.refusals[first] = REFUSALS["private____"]
    result = roadie(cluster, "add", KITCHEN.request, orders.request)
    assert (result.exit_code, "1 ready, 1 unsure." in result.stdout) == (1, True)
    assert re.search(f"\\d\\. .*{KITCHEN.id('original')}", result.stdout)
    assert set(cluster.letsdj.tracks) == {orders.id(), orders.id("title first")} - {first}
    assert first not in ids(cluster.letsdj.search(orders.request))


def test_a_guest_gets_the_song_first_and_a_full_page_beside_the_library(cluster):
    cluster.youtube.channels[RIVER.id("duet")] = "Blocked One"
    job = cluster.letsdj.search("slow river harbour lights")
    found = ids(job)
    assert found[0] in (RIVER.id(), RIVER.id("title first"), RIVER.id("in the style of"))
    assert found.index(RIVER.id("lower key")) < found.index(RIVER.id("original"))
    assert RIVER.id("duet") not in found
    assert "with vocals" in job.outcome["results"][found.index(RIVER.id("original"))]["title"]

    assert cluster.letsdj.fetch(found[0]).wait(PATIENCE) == DONE
    again = cluster.letsdj.search("slow river harbour lights")
    assert (ids(again)[0], len(cluster.letsdj.candidates(again))) == (found[0], 15 + 2)


def test_the_console_settles_and_retries_lines_and_shows_the_librarys_truth(cluster, services, browser):
    batch = services.preloads.add(read_lines([KITCHEN.request, "bring snacks!!"]), "Friday")
    finished(services, batch)
    expect.set_options(timeout=PATIENCE * 1000)
    with browser.new_context() as context:
        page = context.new_page()
        open_console(page, cluster.base_url, cluster.console_password)
        page.get_by_role("link", name="Add").click()
        page.get_by_role("link", name="All lists").click()
        page.get_by_role("link", name="Friday").click()
        page.get_by_label("Words or a link for line 2").fill(LANTERNS.request)
        page.get_by_role("button", name="Preview").first.click()
        expect(page.locator("#player")).to_be_visible()
        page.locator("#line-1").get_by_role("button", name="Try again").click()
        page.get_by_role("button", name="Take").first.click()
        expect(page.get_by_text("2 of 2 ready")).to_be_visible()

        services.catalogue.remove([services.preloads.get(batch.id).preloads[0].external_id])
        expect(page.locator("#line-0")).to_contain_text("Removed")


def test_the_pace_counts_the_partys_videos_and_holds_only_preloads(make_cluster, services_of, letsdj, youtube):
    services = services_of(make_cluster(ROADIE_PRELOADS_PER_HOUR="2").run_roles("fetch"))
    assert letsdj.fetch("party_first").wait(PATIENCE) == DONE
    batch = preload(services, "allowed____", "held_back__", "wanted_now_")
    wait_until(lambda: [it.state for it in services.board.overview().works] == ["resting"] * 2, "the pace to hold")
    assert set(letsdj.tracks) == {"party_first", "allowed____"}
    assert letsdj.fetch("wanted_now_").wait(PATIENCE) == DONE
    assert not youtube.stats["watch:held_back__"]

    services.preloads.cancel(batch.id)
    assert [it.state for it in services.as_it_stands(finished(services, batch)).preloads] == [
        "ready",
        "cancelled",
        "ready",
    ]
    assert services.board.overview().works == ()


def test_a_stop_shows_without_a_poller_and_a_song_that_arrived_anyway_is_ready(cluster, services):
    assert cluster.letsdj.fetch("arrived____").wait(PATIENCE) == DONE
    with frozen(cluster.poller):
        batch = services.preloads.add(read_lines([link("arrived____"), link("never______")]), "a test")
        services.preloads.cancel(batch.id)
        shown = services.as_it_stands(services.preloads.get(batch.id))
    assert [it.state for it in shown.preloads] == [PreloadState.READY, PreloadState.CANCELLED]
