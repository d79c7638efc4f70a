import json
import math
import re
import shutil
import time
from pathlib import Path

import pytest
import requests
import yaml

from roadie.model.failures import Cause
from sandbox.cluster import wait_until
from sandbox.machine import free_address
from tests.deploy.programs import DEPLOY, require, run
from tests.deploy.scraping import get, scrape_until
from tests.roadie.cli.tls_proxy import TlsProxy
from tests.support import CHECKOUT, PATIENCE, write_forum_status

RULES_TEXT = (DEPLOY / "prometheus/roadie-alerts.yml").read_text()
RULES = yaml.safe_load(RULES_TEXT)["groups"][0]["rules"]
RULE_TESTS = Path(__file__).with_name("alerts_test.yml")
MANUAL = CHECKOUT / "docs/monitoring.md"
PANELS = json.loads((DEPLOY / "grafana/dashboards/roadie.json").read_text())["panels"]
QUERIES = {
    (panel["title"], target["refId"]): re.sub(r"\$__(rate_interval|range)", "5m", target["expr"])
    for panel in PANELS
    for target in panel.get("targets", [])
}


def test_promtool_accepts_the_configuration(processes):
    assert (
        f"{len(RULES)} rules found" in run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml").stdout
    )


def test_each_alert_fires_when_it_should_and_only_then(processes):
    assert "SUCCESS" in run("promtool", "test", "rules", RULE_TESTS).stdout
    for rule in RULES:
        assert rule["annotations"]["action"]
        assert rule["alert"] in RULE_TESTS.read_text()
        assert rule["alert"] in MANUAL.read_text()


def test_the_alerts_name_only_real_causes():
    named = {cause for causes in re.findall(r'cause[=!]~"(.*?)"', RULES_TEXT) for cause in causes.split("|")}
    assert named
    assert named <= set(Cause)


class Prometheus:
    """The shipped configuration, hurried, and pointed at these pollers."""

    def __init__(self, cluster, pollers):
        folder = shutil.copytree(DEPLOY / "prometheus", cluster.folder / "prometheus")
        config = folder / "prometheus.yml"
        config.write_text(config.read_text().replace("15s", "2s"))
        (folder / "roadie-targets.yml").write_text(json.dumps([{"targets": pollers}]))
        self._bind = free_address()
        options = [f"--config.file={config}", f"--storage.tsdb.path={folder}/db", f"--web.listen-address={self._bind}"]
        cluster.spawn([require("prometheus"), *options])
        wait_until(lambda: get(f"http://{self._bind}/-/ready"), "Prometheus to start")

    def values(self, query, at=None):
        answer = get(f"http://{self._bind}/api/v1/query", params={"query": query, "time": at}).json()
        assert answer["status"] == "success", (query, answer)
        return [value for it in answer["data"]["result"] if math.isfinite(value := float(it["value"][1]))]


def only_from(poller, query):
    query = re.sub(r"(roadie_\w+)\b(?!{)", r"\1{}", query)
    return re.sub(r"(roadie_\w+){", rf'\1{{instance="{poller}",', query)


@pytest.fixture
def proxy(processes, tmp_path):
    with TlsProxy(tmp_path) as proxy:
        yield proxy


def test_the_dashboard_shows_a_party_that_two_pollers_export(proxy, make_cluster, letsdj):
    require("prometheus")
    cluster = make_cluster(ROADIE_BASE_URL=proxy.url, REQUESTS_CA_BUNDLE=str(proxy.certificate))
    proxy.upstream = cluster.environment["ROADIE_BIND"]
    pollers = [cluster.environment["ROADIE_METRICS_BIND"], free_address()]
    cluster.role("poller", ROADIE_METRICS_BIND=pollers[1])
    cluster.run_roles("fetch", "search", "preview", "serve")
    write_forum_status(cluster.redis, "following", "", 7)
    prometheus = Prometheus(cluster, pollers)
    wait_until(lambda: prometheus.values("sum(roadie_redis_up)") == [2], "a scrape of each poller")

    jobs = [letsdj.search("abba"), letsdj.preview("song0000001"), letsdj.fetch("song0000001")]
    assert [job.wait(PATIENCE)["state"] for job in jobs] == ["done"] * 3
    assert letsdj.fetch("private____").wait(PATIENCE)["state"] == "failed"
    song = requests.get(letsdj.media_url("song0000001"), verify=proxy.certificate, timeout=PATIENCE).content
    scraped = scrape_until(cluster, lambda it: it("served_bytes_total") and it("run_seconds_count") == 4)
    assert scraped("served_bytes_total", kind="song") == scraped("library_bytes") == len(song)
    assert scraped("downloaded_bytes_total", kind="fetch") > 0
    assert scraped("preview_bytes") > 0
    assert 0 < scraped("certificate_left_seconds") <= scraped("certificate_lifetime_seconds") == 30 * 86400
    assert scraped("jobs_total", outcome="done") == 3
    assert scraped("jobs_total", kind="fetch", outcome="failed", cause="private") == 1
    run("promtool", "check", "metrics", input=scraped.text)
    exported = set(re.findall(r"^# TYPE (\w+)", scraped.text, re.M))
    assert exported == set(re.findall(r"`(roadie_\w+)`", MANUAL.read_text()))
    assert set(re.findall(r"roadie_\w+", RULES_TEXT)) <= exported

    # Twice, so that the two pollers' rates have settled alike.
    seen_twice = 'count(roadie_served_bytes_total{kind="song"} offset 2s > 0)'
    wait_until(lambda: prometheus.values(seen_twice) == [2], "Prometheus to catch up")
    now = time.time()
    for title, query in QUERIES.items():
        assert (shown := prometheus.values(query, now)), title
        alone = max(sum(prometheus.values(only_from(poller, query), now)) for poller in pollers)
        assert sum(shown) <= 1.5 * alone, f"{title} counts each poller"
    first_line = next(iter(QUERIES.values()))
    assert prometheus.values(QUERIES["Party", "A"]) == prometheus.values(first_line) == [1]

    cluster.roles["search"].terminate()
    search_pool = f'({QUERIES["Pools", "A"]}) and on (kind) roadie_workers{{kind="search"}}'
    wait_until(lambda: prometheus.values(search_pool) == [2], "the first row to show the empty pool")
    assert prometheus.values(QUERIES["Party", "A"]) == [0]
    wait_until(lambda: prometheus.values(first_line) == [0], "the first line to turn red")
    assert prometheus.values('max(roadie_party_up{answer="Guests can\'t search. No search worker is running."})') == [0]
    assert prometheus.values("min(roadie_playback_up)") == [1]
