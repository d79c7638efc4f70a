"""Who gets in, against a real server."""

import http.client
import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
import requests

from mediaserver.console.access.sessions import MAX_ATTEMPTS, MAX_FOR_ALL_STRANGERS, Attempts, sender
from roadie.model.tracks import Track
from sandbox.cluster import wait_until
from tests.mediaserver.console.support import Client, another_server, library_of, media_token, signed_in, stock, words
from tests.support import PATIENCE

SONG = Track("aSongOfMine", "Paper Lanterns", "Harbour Lights")
PAGES = ["", "add", "library", "history", "history.csv", "batch?id=a", "songbook", "folder"]
PAGES += [f"{page}?id={SONG.external_id}" for page in ("song", "remove", "play")]
FORMS = ["logout", "add", "preview", "preload", "batch", f"song?id={SONG.external_id}", f"remove?id={SONG.external_id}"]
FORMS += ["library", "folder", "turn"]


@pytest.fixture(scope="module", autouse=True)
def _serving(cluster, youtube):
    stock(cluster, youtube, [SONG])
    cluster.role("serve", ROADIE_SERVE_PROCESSES="2")
    wait_until(cluster.is_serving, "the server to start")


@pytest.fixture(autouse=True)
def _no_earlier_attempts(cluster):
    for key in cluster.redis.scan_iter("roadie:console:attempts:*"):
        cluster.redis.delete(key)


@pytest.fixture
def stranger(cluster):
    return Client(cluster.base_url)


def session_cookie(response):
    return next(it for it in response.raw.headers.getlist("Set-Cookie") if it.startswith("roadie_session="))


def test_everything_leads_a_stranger_to_the_login(stranger):
    stranger.get("login")
    answers = [*map(stranger.get, PAGES), *map(stranger.submit, FORMS)]
    assert {(it.status_code, it.headers["Location"].partition("?")[0]) for it in answers} == {(303, "login")}


@pytest.mark.parametrize("wanted", ["https://elsewhere.example", "//elsewhere.example", "../media", "add?\r\nX: 1"])
def test_the_login_leads_only_to_the_consoles_own_pages(cluster, stranger, wanted):
    stranger.get("login")
    answer = stranger.submit(f"login?{urlencode({'next': wanted})}", password=cluster.console_password)
    assert answer.headers["Location"] == "./"


def test_neither_token_opens_it(cluster, stranger):
    for token in (media_token(cluster), cluster.letsdj.token):
        assert stranger.try_password(token).status_code == 403
        headers = {"Authorization": f"Bearer {token}", "Cookie": f"roadie_session={token}"}
        assert stranger.get(f"play?id={SONG.external_id}&t={token}", headers=headers).status_code == 303


def test_a_token_is_refused_as_the_password(cluster):
    server = cluster.role("serve", ROADIE_CONSOLE_PASSWORD=media_token(cluster), ROADIE_BIND="127.0.0.1:0")
    assert server.wait(PATIENCE) == os.EX_CONFIG
    assert "ROADIE_CONSOLE_PASSWORD is wrong: it must differ" in cluster.log


def test_no_page_or_log_holds_a_secret(cluster):
    owner = signed_in(cluster)
    answers = [owner.get(page) for page in PAGES[:-1]]
    assert [it.status_code for it in answers] == [200, 200, 200, 200, 200, 404, 200, 200, 200, 200]
    seen = "".join(it.text for it in answers) + cluster.log + str(owner.cookies)
    assert not [it for it in (media_token(cluster), cluster.letsdj.token, cluster.console_password) if it in seen]


def test_a_session_plays_ranges_of_a_song(cluster):
    answer = signed_in(cluster).get(f"play?id={SONG.external_id}", headers={"Range": "bytes=10-29"})
    assert answer.status_code == 206
    assert answer.content == library_of(cluster).media_path(SONG.external_id).read_bytes()[10:30]


def test_every_form_needs_its_own_sessions_token(cluster, stranger):
    owner, other = signed_in(cluster), signed_in(cluster)
    for form in [*FORMS, "login"]:
        for token in ("", "é", other.token):
            assert owner.submit(form, csrf=token, title="Changed").status_code == 403
        assert owner.submit(form, {"Sec-Fetch-Site": "same-site"}, title="Changed").status_code == 403
    assert library_of(cluster).read(SONG.external_id).title == SONG.title
    assert "without its cookie" in words(stranger.submit("login", password=cluster.console_password))


def test_the_cookie_from_before_the_login_or_after_the_logout_opens_nothing(cluster, stranger):
    stranger.get("login")
    owner = Client(cluster.base_url)
    owner.cookies.update(stranger.cookies)
    owner.try_password(f"{cluster.console_password} ")
    assert owner.is_signed_in()
    assert not stranger.is_signed_in()

    stranger.cookies.update(owner.cookies)
    assert stranger.is_signed_in()
    owner.submit("logout")
    assert not stranger.is_signed_in()


def test_the_signature_depends_on_more_than_the_settings(cluster):
    owner = signed_in(cluster)
    cluster.redis.delete("roadie:console:secret")
    assert not owner.is_signed_in()


def test_a_session_expires_on_the_server_and_a_damaged_cookie_is_no_session(cluster):
    owner = signed_in(cluster)
    cookie = owner.cookies["roadie_session"]
    session_id = cookie.partition(".")[0]
    assert 0 < cluster.redis.ttl(f"roadie:console:session:{session_id}") <= 7 * 86400
    for damaged in (session_id, f"{session_id}.", f"{session_id}.{'A' * 43}", "é.é"):
        assert owner.get("", headers={"Cookie": f"roadie_session={damaged}"}).status_code == 303


def test_a_session_holds_on_another_server_until_the_password_changes(cluster):
    owner = signed_in(cluster)
    with another_server(cluster) as owner.base_url:
        assert owner.is_signed_in()
    with another_server(cluster, ROADIE_CONSOLE_PASSWORD="mật khẩu mới") as owner.base_url:
        assert not owner.is_signed_in()
        owner.try_password("mật khẩu mới")
        assert owner.is_signed_in()


@pytest.mark.parametrize(
    ("headers", "is_secure"),
    [
        ({}, False),
        ({"Origin": "http://localhost:8700"}, False),
        ({"Origin": "https://karaoke.example.com"}, True),
        ({"Origin": "http://192.168.1.5:8700"}, True),
        ({"X-Forwarded-Proto": "https"}, True),
    ],
)
def test_the_cookie_is_secure_except_on_plain_loopback(cluster, stranger, headers, is_secure):
    attributes = session_cookie(stranger.try_password(cluster.console_password, headers)).split("; ")
    assert {"HttpOnly", "SameSite=Lax", "Max-Age=604800"} <= set(attributes)
    assert ("Secure" in attributes) == is_secure


def through_a_proxy(cluster, password, *addresses):
    return Client(cluster.base_url).try_password(password, {"X-Forwarded-For": ", ".join(addresses)})


def test_parallel_guesses_from_one_address_lock_out_nobody_else(cluster):
    def guess(number):
        return through_a_proxy(cluster, "wrong", f"192.0.2.{number}", f"2001:db8::{number}").status_code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(guess, range(MAX_ATTEMPTS + 6))) == [403] * MAX_ATTEMPTS + [429] * 6
    refusal = through_a_proxy(cluster, cluster.console_password, "2001:db8::99")
    assert refusal.status_code == 429
    assert 0 < int(refusal.headers["Retry-After"]) <= 900
    assert through_a_proxy(cluster, cluster.console_password, "198.51.100.7").status_code == 303


def test_many_addresses_share_a_limit_which_spares_a_known_browser_and_this_machine(cluster):
    owner = signed_in(cluster)
    owner.submit("logout")
    for number in range(MAX_FOR_ALL_STRANGERS):
        assert Attempts(cluster.redis).spend(None, f"192.0.2.{number}") == 0
    assert through_a_proxy(cluster, cluster.console_password, "198.51.100.7").status_code == 429
    assert owner.try_password(cluster.console_password, {"X-Forwarded-For": "198.51.100.7"}).status_code == 303
    signed_in(cluster)


def test_a_forwarded_address_counts_only_from_a_private_network():
    assert sender("93.184.216.34", "192.0.2.1") == "93.184.216.34"
    assert sender("172.18.0.2", "::ffff:192.0.2.1") == "192.0.2.1"
    assert sender("127.0.0.1", "nonsense") == sender("127.0.0.1", "more nonsense") != sender("127.0.0.1", None)


@pytest.mark.parametrize(
    ("page", "header", "status"),
    [
        ("login", ("Content-Length", 20_000), 413),
        ("add", ("Content-Length", 10**10), 413),
        ("login", ("Transfer-Encoding", "chunked"), 411),
    ],
)
def test_an_unbounded_body_is_refused_before_it_is_sent(cluster, page, header, status):
    connection = http.client.HTTPConnection(cluster.environment["ROADIE_BIND"], timeout=PATIENCE)
    connection.putrequest("POST", f"/console/{page}")
    connection.putheader("Cookie", f"roadie_session={signed_in(cluster).cookies['roadie_session']}")
    connection.putheader(*header)
    connection.endheaders()
    assert connection.getresponse().status == status
    connection.close()


def test_every_answer_restricts_the_browser(cluster):
    owner = signed_in(cluster)
    for page in ("", "login", "static/console.js", "no/such/page", "song?id=../x"):
        headers = owner.get(page, headers={"X-Forwarded-Proto": "https"}).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert "127.0.0.1" not in policy
        assert headers["Referrer-Policy"] == "same-origin"
        assert "Access-Control-Allow-Origin" not in headers
    assert owner.get("library").headers["Cache-Control"] == "no-store"


def test_there_is_no_console_without_a_password(cluster):
    with another_server(cluster, ROADIE_CONSOLE_PASSWORD="") as address:
        for path in ("/console", "/console/login", "/console/static/base.css"):
            assert requests.get(address + path, timeout=PATIENCE).status_code == 404
