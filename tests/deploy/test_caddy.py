import json
from contextlib import suppress
from functools import partial

import requests

from sandbox.cluster import wait_until
from sandbox.machine import free_address
from tests.deploy.programs import DEPLOY, require, run
from tests.support import PATIENCE

PLAY = """async url => {
    const video = Object.assign(document.createElement("video"), {src: url, crossOrigin: "anonymous", muted: true});
    await video.play();
    video.currentTime = 6;
    await new Promise((resolve, reject) => {
        video.ontimeupdate = () => video.currentTime > 6.2 && resolve();
        video.onerror = () => reject(video.error.message);
    });
    return video.videoWidth;
}"""


def start_caddy(cluster, https, http):
    """The shipped Caddyfile, moved to loopback ports and to Caddy's own certificate authority."""
    variables = {"ROADIE_BASE_URL": cluster.base_url, "CADDY_UPSTREAM": cluster.environment["ROADIE_BIND"]}
    config = json.loads(run("caddy", "adapt", "--config", DEPLOY / "caddy/Caddyfile", env=variables).stdout)
    assert config["admin"] == {"disabled": True}
    assert config["apps"]["pki"]["certificate_authorities"]["local"]["install_trust"] is False
    config["apps"]["tls"] = {"automation": {"policies": [{"issuers": [{"module": "internal"}]}]}}
    config["apps"]["http"]["http_port"] = int(http.split(":")[1])
    config["apps"]["http"]["servers"]["srv0"]["listen"] = [https]
    (cluster.folder / "caddy.json").write_text(json.dumps(config))
    home = str(cluster.folder)
    cluster.spawn([require("caddy"), "run", "--config", "caddy.json"], XDG_DATA_HOME=home, XDG_CONFIG_HOME=home)
    authority = cluster.folder / "caddy/pki/authorities/local/root.crt"

    def is_ready():
        with suppress(OSError):
            return requests.get(f"https://{https}/healthz", verify=authority, timeout=PATIENCE).ok

    wait_until(is_ready, "Caddy's certificate")
    return authority


def test_a_song_plays_through_caddy_and_the_token_reaches_no_log(make_cluster, letsdj, browser):
    require("caddy")
    https, http = free_address(), free_address()
    cluster = make_cluster(ROADIE_BASE_URL=f"https://{https}").run_roles("fetch", "serve")
    authority = start_caddy(cluster, https, http)
    assert letsdj.fetch("song0000001").wait(PATIENCE)["state"] == "done"
    url, token = letsdj.media_url("song0000001"), letsdj.announcement["mediaToken"]

    def get(url, **headers):
        return requests.get(url, headers=headers, verify=authority, timeout=PATIENCE, allow_redirects=False)

    part = get(url, Range="bytes=4-7", Referer=url)
    assert (part.status_code, part.content) == (206, b"ftyp")
    assert part.headers["Access-Control-Allow-Origin"] == "*"
    assert get(f"https://{https}/metrics").status_code == 404
    assert token in get(url.replace(f"https://{https}", f"http://{http}")).headers["Location"]

    page = browser.new_page(ignore_https_errors=True)
    page.goto(letsdj.url)
    assert page.evaluate(PLAY, url) > 0
    page.close()

    cluster.roles["serve"].terminate()
    cluster.roles["serve"].wait(PATIENCE)
    assert get(url, Referer=url).status_code == 502

    def logged(logger):
        return [line for line in cluster.log.splitlines() if f'"{logger}' in line and '"status":502' in line]

    for logger in ("http.log.error", "http.log.access"):
        assert "/media/song0000001?[hidden]" in wait_until(partial(logged, logger), logger)[0]
    assert token not in cluster.log
