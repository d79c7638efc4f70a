"""Bad input and missing parts, on a machine that only serves media and has no sync token."""

import pytest
import requests
from dotenv import unset_key

from roadie.model.failures import Cause
from roadie.model.tracks import Track
from roadie.preloads.lists import MAX_BYTES, MAX_WISHES
from roadie.preloads.records import Batch, Preload, PreloadState, job_for
from sandbox.cluster import wait_until
from sandbox.machine import free_address
from tests.mediaserver.console.support import Client, library_of, media_token, signed_in, stock, words
from tests.songs import preload
from tests.support import PATIENCE

SONG = Track("aSongOfMine", "Paper Lanterns", "Harbour Lights")


@pytest.fixture(scope="module")
def owner(cluster, youtube):
    stock(cluster, youtube, [SONG])
    unset_key(cluster.folder / ".env", "ROADIE_SYNC_TOKEN")
    cluster.role("serve", ROADIE_SYNC_TOKEN="", ROADIE_BASE_URL="")
    wait_until(cluster.is_serving, "the server to start")
    return signed_in(cluster)


def test_a_correction_needs_no_sync_token_and_nor_does_a_removal(cluster, owner):
    assert owner.submit(f"song?id={SONG.external_id}", title=" Đêm\x00 Vắng ", artist="").status_code == 303
    owner.submit(f"remove?id={SONG.external_id}")
    assert "Being removed Waiting for the poller. Đêm Vắng" in words(owner.get("library"))
    owner.submit(f"remove?id={SONG.external_id}", do="keep")
    assert "Being removed" not in words(owner.get("library"))
    track = library_of(cluster).find(SONG.external_id)
    assert (track.title, track.artist) == ("Đêm Vắng", None)


@pytest.mark.parametrize("blank", [" ", "\u200b", "\u200d\ufe0f", "\u3164"])
def test_a_refused_correction_keeps_what_was_typed(owner, blank):
    answer = owner.submit(f"song?id={SONG.external_id}", title=blank, artist="Typed With Care")
    assert answer.status_code == 400
    assert "needs a title" in answer.text
    assert "Typed With Care" in answer.text


def test_missing_roles_are_named(owner):
    assert "Start roadie worker fetch search preview" in words(owner.get(""))
    assert "Start roadie poller" in words(owner.get(""))
    assert "No search worker is running" in words(owner.get("add?q=lanterns"))


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("add?q=https://example.com/watch?v=aSongOfMine", 400, "YouTube"),
        (f"add?q={'a' * 301}", 400, "too long"),
        ("song?id=../../roadie", 404, "not in the library"),
        ("batch?id=../roadie", 404, "no such list"),
        ("play?id=../roadie", 404, "Not Found"),
        ("library?page=x", 400, "page"),
        ("library?page=99&q=%ff%00", 200, "0 songs found"),
    ],
)
def test_a_bad_address_gets_a_clear_answer(owner, address, status, message):
    answer = owner.get(address)
    assert answer.status_code == status
    assert message in words(answer)


def test_a_refused_list_stays_in_its_field(owner):
    answer = owner.submit("add", list="\n".join(f"Song number {n}" for n in range(MAX_WISHES + 1)))
    assert answer.status_code == 400
    assert "more than 5,000 songs" in answer.text
    assert f"Song number {MAX_WISHES}</textarea>" in answer.text
    assert "is a PDF" in words(owner.submit("add", files={"file": ("songs.pdf", b"%PDF-1.7")}))
    assert "no songs in it" in words(owner.submit("add", list=" \n"))


def test_a_file_may_be_as_large_as_the_stated_limit(owner):
    comments = ("# " + "x" * 997 + "\n") * (MAX_BYTES // 1000 - 1)
    assert owner.submit("add", files={"file": ("big.txt", comments + "A song")}).status_code == 303
    answer = owner.submit("add", files={"file": ("big.txt", comments + "x" * 1001)})
    assert "larger than 8 MB" in answer.text


def test_a_file_from_excel_becomes_a_batch_that_can_be_stopped(owner):
    table = "Artist,Title\r\nMai Lan,Đêm Vắng\r\n".encode("utf-16")
    address = owner.submit("add", files={"file": ("Bài hát.csv", table)}).headers["Location"]
    page = words(owner.get(address))
    assert "Bài hát.csv" in page
    assert "Mai Lan - Đêm Vắng" in page
    owner.submit("batch", batch=address.partition("=")[2])
    assert "Stopped" in words(owner.get(address))


@pytest.mark.parametrize("way", ["console", "command"])
def test_stop_ends_the_songs_under_way_without_a_poller(cluster, owner, services_of, roadie, way):
    services = services_of(cluster)
    stopped, other = preload(services, "only_mine__", "on_both____"), preload(services, "on_both____")
    services.board.add(job_for(batch, line) for batch in (stopped, other) for line in batch.preloads)
    if way == "console":
        owner.submit("batch", batch=stopped.id)
    else:
        roadie(cluster, "library", "cancel", stopped.id)
    left = [job_id for work in services.board.overview().works for job_id in work.job_ids]
    services.board.cancel(left)
    assert left == [other.job_id(other.preloads[0])]


def test_a_song_whose_files_are_gone_is_offered_for_removal(cluster, owner, services_of):
    index = services_of(cluster).index
    index.put([Track("filesAreOut", "Gone")])
    assert "file is gone" in words(owner.get("song?id=filesAreOut"))
    owner.submit("remove?id=filesAreOut")
    assert services_of(cluster).removals.pending() == ["filesAreOut"]
    index.drop(["filesAreOut"])


def test_a_list_says_what_it_waits_for(cluster, owner, services_of):
    resting = Preload("0", 1, "A song", PreloadState.SEARCHING, cause=Cause.NETWORK, error="No line.", rests_until=1)
    services_of(cluster).preloads.save(Batch("resting", "a test", 0, (resting,)))
    page = words(owner.get("batch?id=resting"))
    assert "Waiting to try again. No line." in page
    assert "internet connection" in page


def test_missing_storage_is_explained(cluster, owner):
    away = cluster.data_dir.rename(cluster.folder / "unmounted")
    try:
        answers = [owner.get(page) for page in ("", "add", "library", f"song?id={SONG.external_id}")]
        answers.append(owner.submit("add", list="A song"))
        assert not cluster.data_dir.exists()
    finally:
        away.rename(cluster.data_dir)
    assert [it.status_code for it in answers] == [200, 503, 503, 503, 503]
    assert all("Mount ROADIE_DATA_DIR" in it.text for it in answers)


def test_without_redis_nobody_gets_in_and_the_party_plays_on(cluster, owner):
    stranger = Client(cluster.base_url)
    stranger.get("login")
    cluster.redis_server.terminate()
    cluster.redis_server.wait()
    try:
        for answer in (
            owner.get(""),
            owner.get("library"),
            stranger.submit("login", password=cluster.console_password),
        ):
            assert answer.status_code == 503
            assert "Redis is not answering" in answer.text
            assert "Set-Cookie" not in answer.headers
        assert owner.get("static/base.css").ok
        media = f"{cluster.base_url}/media/{SONG.external_id}"
        assert requests.get(media, {"t": media_token(cluster)}, timeout=PATIENCE).ok
    finally:
        cluster.start_redis()
    assert owner.is_signed_in()


def test_without_redis_the_command_says_that_stopped_songs_may_go_on(cluster, services_of, roadie):
    services = services_of(cluster)
    batches = [preload(services, "first_list_"), preload(services, "second_list")]
    result = roadie(cluster, "library", "cancel", "--all", ROADIE_REDIS_URL=f"redis://{free_address()}")
    assert "may go on until Redis and the poller are running" in result.stderr
    assert [services.preloads.get(it.id).tally for it in batches] == ["1 cancelled"] * 2
