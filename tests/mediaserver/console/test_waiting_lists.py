"""What the owner can do with a stored list. No poller runs, so each list stays as it is put."""

import os
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from roadie.model.tracks import Track
from roadie.preloads.batches import new_batch
from roadie.preloads.lists import read_lines
from roadie.preloads.records import PreloadState
from sandbox.cluster import wait_until
from tests.mediaserver.console.support import signed_in, stock, words
from tests.support import PATIENCE, open_console

CHOICES = (
    Track("stocked____", "Hello", "Adele", 295),
    Track("file.abc", "Hello [SC8101]"),
    Track("elsewhere__", "Hello"),
)


@pytest.fixture(scope="module")
def page(cluster, browser):
    cluster.role("serve")
    wait_until(cluster.is_serving, "the server to start")
    expect.set_options(timeout=PATIENCE * 1000)
    with browser.new_context() as context:
        open_console(page := context.new_page(), cluster.base_url, cluster.console_password)
        yield page


def unsure(services, origin):
    batch = new_batch(read_lines(["hello", "hello again"]), origin)
    batch = batch.with_lines(replace(it, state=PreloadState.UNSURE, choices=CHOICES) for it in batch.preloads)
    services.preloads.save(batch)
    return batch


def states(services, batch_id):
    return [it.state for it in services.preloads.get(batch_id).preloads]


def test_a_list_stays_in_view_until_its_lines_are_dismissed(cluster, youtube, services, roadie, page):
    stock(cluster, youtube, CHOICES[:1])
    batch, preloads = unsure(services, "wishes <b>"), services.preloads
    os.utime(stored := services.storage.finished_preloads / f"{batch.id}.json", (0, 0))
    for _ in range(7):
        preloads.add(read_lines(["https://example.com/1"]), "a later list")
    preloads.forget_old()
    assert all("wishes <b>" in words(signed_in(cluster).get(address)) for address in ("", "add"))
    assert "wishes <b>: 2 unsure" in roadie(cluster, "library", "preloads").stdout
    assert "Adele - Hello (4:55, in the library)" in roadie(cluster, "library", "preloads", batch.id).stdout

    page.goto(f"{cluster.base_url}/console/batch?id={batch.id}")
    expect(page.locator("#line-0 .choices li")).to_contain_text(["in the library", "one of your files", "on YouTube"])
    page.get_by_role("button", name="Dismiss line 1").click()
    expect(page.locator("#line-0")).to_contain_text("Dismissed")
    assert page.locator("#summary").inner_text().count("1 dismissed") == 1
    assert "1 dismissed" in words(signed_in(cluster).get("lists"))
    assert roadie(cluster, "library", "dismiss", batch.id, "2", "9").exit_code == 1
    assert states(services, batch.id) == ["dismissed", "unsure"]
    assert roadie(cluster, "library", "dismiss", batch.id, "2").stdout == "Dismissed 1 line.\n"

    preloads.save(preloads.get(batch.id))
    for request in preloads.requests(batch.id):
        request.unlink()
    assert batch.id not in preloads.current_ids()
    preloads.table_path(batch.id).touch()
    os.utime(stored, (1, 1))
    preloads.forget_old()
    assert list(stored.parent.glob(f"{batch.id}.*")) == []


def test_a_stopped_list_goes_on_from_where_it_was(cluster, services, roadie, page):
    batch = services.preloads.add(read_lines(["hello", "youtu.be/elsewhere__"]), "a test")
    assert roadie(cluster, "library", "resume", batch.id).exit_code == 1
    page.goto(f"{cluster.base_url}/console/batch?id={batch.id}")
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#summary")).to_contain_text("2 songs to go")
    roadie(cluster, "library", "cancel", batch.id)
    assert states(services, batch.id) == ["cancelled"] * 2
    assert roadie(cluster, "library", "resume", batch.id).stdout.startswith("Resumed 2 lines.")
    assert states(services, batch.id) == ["searching", "fetching"]


def test_a_list_is_read_again_with_other_columns(cluster, services, page):
    page.goto(f"{cluster.base_url}/console/add")
    page.get_by_label("One song, link").fill("Jessica Miller,Africa\nTom Baker,Halo")
    page.get_by_role("button", name="Preload the list").click()
    page.get_by_role("link", name="Read it again").click()
    page.get_by_label("Titles").select_option("2")
    earlier = page.url.rpartition("=")[2]
    page.get_by_role("button", name="Preload with these columns").click()
    expect(page.locator("#lines .title")).to_have_text(["Africa", "Halo"])
    assert states(services, earlier) == ["dismissed"] * 2
    without_table = unsure(services, "typed")
    assert signed_in(cluster).get(f"add?again={without_table.id}").status_code == 404
    links = "youtu.be/stocked____ youtu.be/elsewhere__"
    assert (
        signed_in(cluster).submit("batch", batch=without_table.id, line="0", do="retry", words=links).status_code == 400
    )
