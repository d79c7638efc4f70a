"""The media server under gunicorn, with Redis down."""

import os
import random
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from roadie.model.tracks import file_stem
from sandbox.cluster import wait_until
from tests.mediaserver.console.support import another_server
from tests.support import quick_cluster

TOKEN = "the-media-token"
SONG, PREVIEWED, ABSENT, BROKEN = "song_______", "previewed__", "absent_____", "broken_____"
BYTES = random.Random(0).randbytes(20_000_000)
CLIP = b"a preview"


@pytest.fixture(scope="module")
def server(processes):
    with quick_cluster(ROADIE_MEDIA_TOKEN=TOKEN, ROADIE_SERVE_IDLE_SECONDS="600") as cluster:
        cluster.redis_server.kill()
        (cluster.data_dir / "library" / f"{file_stem(SONG)}.mp4").write_bytes(BYTES)
        (cluster.data_dir / "previews" / f"{file_stem(PREVIEWED)}.mp4").write_bytes(CLIP)
        (cluster.data_dir / "library" / f"{file_stem(BROKEN)}.mp4").mkdir()
        cluster.serve = cluster.role("serve")
        wait_until(cluster.is_serving)
        yield cluster


def ask(server, song=SONG, query=f"t={TOKEN}", method="GET", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    response = requests.request(method, f"{server.base_url}/media/{song}?{query}", headers=headers, timeout=30)
    assert response.headers["Access-Control-Allow-Origin"] == "*"
    assert "Content-Range" in response.headers["Access-Control-Expose-Headers"]
    return response


def connect(base_url, request):
    address = urlsplit(base_url)
    connection = socket.create_connection((address.hostname, address.port), timeout=30)
    connection.sendall(request.encode())
    return connection


def test_get_and_head_describe_the_whole_file(server):
    got, head = ask(server), ask(server, method="HEAD", Range="bytes=0-1")
    assert (got.status_code, got.content == BYTES) == (200, True)
    assert (head.status_code, head.content) == (200, b"")
    for name, value in {
        "Content-Length": str(len(BYTES)),
        "Content-Type": "video/mp4",
        "Accept-Ranges": "bytes",
    }.items():
        assert got.headers[name] == head.headers[name] == value


@pytest.mark.parametrize(
    ("asked", "first", "last"),
    [("0-0", 0, 0), ("5-99", 5, 99), ("19999990-", 19_999_990, 19_999_999), ("-7", 19_999_993, 19_999_999)],
)
def test_ranges(server, asked, first, last):
    response = ask(server, Range=f"bytes={asked}")
    assert (response.status_code, response.content) == (206, BYTES[first : last + 1])
    assert response.headers["Content-Range"] == f"bytes {first}-{last}/{len(BYTES)}"


def test_a_range_past_the_end_is_416(server):
    response = ask(server, Range=f"bytes={len(BYTES)}-")
    assert (response.status_code, response.headers["Content-Range"]) == (416, f"bytes */{len(BYTES)}")


def test_a_browser_must_ask_before_it_plays_its_copy(server):
    whole = ask(server, method="HEAD")
    unchanged = ask(server, If_None_Match=whole.headers["ETag"])
    assert unchanged.status_code == 304
    assert whole.headers["Cache-Control"] == "private, no-cache"
    assert unchanged.headers["Cache-Control"] == "private, no-cache"


def test_conditions_follow_the_etag(server):
    etag = ask(server, method="HEAD").headers["ETag"]
    assert ask(server, Range="bytes=0-9", If_Range=etag).status_code == 206
    for stale in ('"other"', f"W/{etag}", "Thu, 01 Jan 2026 00:00:00 GMT"):
        assert ask(server, Range="bytes=0-9", If_Range=stale).status_code == 200
    assert ask(server, If_None_Match=f'"other", W/{etag}').status_code == 304
    assert ask(server, If_Match='"other"').status_code == 412


@pytest.mark.parametrize("query", ["", "t=", "t=wrong", f"t={TOKEN}x", "t=%ff%00", "t=diễm", "t=wrong&preview=1"])
def test_a_wrong_token_is_403_whether_or_not_the_song_exists(server, query):
    answers = [ask(server, song, query) for song in (SONG, PREVIEWED, ABSENT, "not/an/id")]
    assert {(answer.status_code, answer.text) for answer in answers} == {(403, answers[0].text)}


def test_only_preview_1_gets_a_previews_bytes(server):
    assert ask(server, PREVIEWED, f"t={TOKEN}&preview=1").content == CLIP
    assert ask(server, PREVIEWED, f"t={TOKEN}&preview=1", Range="bytes=2-").content == CLIP[2:]
    for query in ("", "&preview=0", "&preview=", "&preview=10"):
        assert ask(server, PREVIEWED, f"t={TOKEN}{query}").status_code == 404


@pytest.mark.parametrize("song", [ABSENT, "..%2Froadie.json", f"..%2Fpreviews%2F{file_stem(PREVIEWED)}", "%00"])
def test_anything_but_a_song_is_404(server, song):
    assert ask(server, song).status_code == 404


def test_preflights_pass_from_a_public_page_to_a_private_network(server):
    response = ask(server, query="", method="OPTIONS", Access_Control_Request_Private_Network="true")
    assert (response.status_code, response.headers["Access-Control-Allow-Private-Network"]) == (204, "true")
    assert "Range" in response.headers["Access-Control-Allow-Headers"]


def test_other_methods_are_refused_with_cors(server):
    assert ask(server, method="DELETE").status_code == 405


def test_no_token_reaches_the_log(server):
    assert ask(server, BROKEN).status_code == 500
    with connect(server.base_url, f"GET /media/{SONG}?t=mistyped-token\r\n\r\n") as connection:
        assert b" 400 " in connection.recv(100)
    wait_until(lambda: "IsADirectoryError" in server.log and "Invalid" in server.log)
    assert TOKEN not in server.log
    assert "mistyped-token" not in server.log


def paused_player(base_url):
    connection = connect(base_url, f"GET /media/{SONG}?t={TOKEN} HTTP/1.1\r\nHost: x\r\n\r\n")
    assert connection.recv(12) == b"HTTP/1.1 200"
    return connection


def open_songs(role):
    (process,) = psutil.Process(role.pid).children()
    return sum(file.path.endswith(".mp4") for file in process.open_files())


def test_paused_players_block_nobody(server):
    with ExitStack() as players:
        for _ in range(60):
            players.enter_context(paused_player(server.base_url))
        assert ask(server, Range="bytes=0-9").content == BYTES[:10]
        assert open_songs(server.serve) >= 60


def test_a_paused_player_is_freed_in_the_end(server):
    log_length = len(server.log)
    with another_server(server, ROADIE_SERVE_IDLE_SECONDS="1") as base_url, paused_player(base_url) as player:
        wait_until(lambda: not open_songs(server.processes[-1]), "the abandoned connection to be freed", 20)
        assert sum(map(len, iter(lambda: player.recv(2**20), b""))) < len(BYTES)
    assert "Traceback" not in server.log[log_length:]


def test_a_share_that_hangs_is_503_and_holds_up_no_other_song(server):
    os.mkfifo(hanging := server.data_dir / "library" / f"{file_stem('hanging____')}.mp4")
    with another_server(server, SANDBOX_CLOCK_SPEED="10") as base_url:
        answer = requests.get(f"{base_url}/media/hanging____?t={TOKEN}", timeout=20)
        other = requests.head(f"{base_url}/media/{SONG}?t={TOKEN}", timeout=20)
        hanging.write_bytes(b"")
    assert answer.status_code == 503
    assert "not answering" in answer.text
    assert other.status_code == 200
