import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from dotenv import set_key
from redis import BusyLoadingError, Redis

from sandbox.cluster import wait_until
from tests.deploy.programs import DEPLOY, require, run

MAIN = {
    "ROADIE_SYNC_TOKEN": "sync-secret",
    "ROADIE_BASE_URL": "https://karaoke.example.com",
    "ROADIE_DATA_DIR": "/srv/roadie",
    "ROADIE_MEDIA_TOKEN": "media-secret",
    "REDIS_PASSWORD": "redis-secret",
    "GRAFANA_PASSWORD": "grafana-secret",
}
POOLS = ["fetch", "search", "preview", "voice"]
ROLES = [*POOLS, "poller", "serve", "forum", "tunnel"]


@pytest.fixture
def compose(processes, tmp_path):
    """`docker-compose config`, after filling in env.example as the docs say."""
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy")

    def config(settings, check=True):
        shutil.copy(folder / "env.example", folder / ".env")
        for name, value in settings.items():
            set_key(folder / ".env", name, value, quote_mode="never")
        return run("docker-compose", "config", check=check, cwd=folder, env={"PATH": os.environ["PATH"]})

    return config


def services_in(result):
    return yaml.safe_load(result.stdout)["services"]


def mounts(service):
    """Each source by its target. Compose 1 prints the short form, and later versions the long one."""
    pairs = [it.split(":")[:2] if isinstance(it, str) else (it["source"], it["target"]) for it in service["volumes"]]
    return {target: source for source, target in pairs}


def published(services):
    def host(port):
        return port.get("host_ip", "") if isinstance(port, dict) else "".join(port.split(":")[:-2])

    return {(name, host(port)) for name, service in services.items() for port in service.get("ports", [])}


def assert_are_roles(services, names):
    for name in names:
        service = services[name]
        assert service["command"] == ["run-role", *["worker"] * (name in POOLS), name]
        assert service["healthcheck"]["test"] == ["CMD", "roadie", "health", name]
        assert service["environment"]["ROADIE_DATA_DIR"] == "/data"
        assert mounts(service).keys() - {"/no-collection"} == {"/data", "/state"}
        assert mounts(service)["/state"] == mounts(services["upgrade"])["/state"]
        assert "grafana-secret" not in str(service)
        assert service["image"] == services["upgrade"]["image"]
    assert [name for name, service in services.items() if "build" in service] == ["upgrade"]
    for name in POOLS:
        assert not services[name].keys() & {"container_name", "hostname", "ports"}, "--scale would break"


def test_one_machine_runs_every_role_and_publishes_only_caddy(compose):
    services = services_in(compose(MAIN))

    assert_are_roles(services, ROLES)
    assert services["fetch"]["environment"]["ROADIE_REDIS_URL"] == "redis://:redis-secret@redis:6379/0"
    assert services["redis"]["command"][-2:] == ["--requirepass", "redis-secret"]
    assert {name for name, host in published(services) if host != "127.0.0.1"} == {"caddy"}
    for name in ("redis", "caddy", "prometheus", "grafana"):
        assert all(os.access(source, os.R_OK) for source in mounts(services[name]).values() if "/" in source)


def test_redis_has_no_default_password(compose):
    result = compose(MAIN | {"REDIS_PASSWORD": ""}, check=False)
    assert result.returncode
    assert "set it in .env" in result.stderr


def run_shell_line(service, key, instead):
    """Runs a container's shell line here, with another command in place of its program."""
    *shell, line = service[key]
    line = line.replace("$$", "$").partition("exec ")[0] + f"exec {instead}"
    return run(*shell, line, check=False, env={"PATH": os.environ["PATH"], **service["environment"]})


def test_only_grafana_needs_its_password_and_has_no_default(compose):
    refused = run_shell_line(services_in(compose(MAIN | {"GRAFANA_PASSWORD": ""}))["grafana"], "entrypoint", "true")
    assert refused.returncode
    assert "set GRAFANA_PASSWORD in .env" in refused.stderr
    assert run_shell_line(services_in(compose(MAIN))["grafana"], "entrypoint", "true").returncode == 0


def test_a_tunnel_needs_no_address_and_leads_to_the_media_servers_container(compose):
    services = services_in(compose(MAIN | {"ROADIE_BASE_URL": "", "ROADIE_TUNNEL": "cloudflare"}))

    assert services["tunnel"]["environment"] == services["serve"]["environment"] | {"ROADIE_BIND": "serve:8700"}
    refused = run_shell_line(services["caddy"], "command", "true")
    assert refused.returncode
    assert "take https out of COMPOSE_PROFILES" in refused.stderr


@pytest.mark.variants
@pytest.mark.parametrize("ending", ["", "/"])
def test_caddy_serves_every_path_however_the_address_ends(compose, ending):
    caddy = services_in(compose(MAIN | {"ROADIE_BASE_URL": f"https://karaoke.example.com{ending}"}))["caddy"]
    adapt = shlex.join([require("caddy"), "adapt", "--config", str(DEPLOY / "caddy/Caddyfile")])
    (route,) = json.loads(run_shell_line(caddy, "command", adapt).stdout)["apps"]["http"]["servers"]["srv0"]["routes"]
    assert route["match"] == [{"host": ["karaoke.example.com"]}]


@pytest.mark.variants
@pytest.mark.parametrize("file", ["compose.yaml", "compose.worker.yaml"])
def test_each_pools_size_is_kept_in_the_env_file(compose, file):
    machine = {"COMPOSE_FILE": file, "ROADIE_REDIS_URL": "redis://nas", "NFS_SERVER": "nas", "NFS_EXPORT": "/srv"}
    services = services_in(
        compose(MAIN | machine | {"FETCH_WORKERS": "", "SEARCH_WORKERS": "2", "PREVIEW_WORKERS": "0"})
    )
    assert [services[name]["deploy"]["replicas"] for name in POOLS] == [1, 2, 0, 0]


@pytest.mark.variants
@pytest.mark.parametrize("file", ["compose.yaml", "compose.worker.yaml"])
def test_the_collection_is_mounted_read_only_where_songs_are_made(compose, file):
    machine = {"COMPOSE_FILE": file, "ROADIE_REDIS_URL": "redis://nas", "NFS_SERVER": "nas", "NFS_EXPORT": "/srv"}
    services = services_in(compose(MAIN | machine | {"ROADIE_COLLECTION": "/mnt/karaoke"}))

    assert {name for name, service in services.items() if "/mnt/karaoke" in mounts(service)} == {"fetch", "preview"}
    mount = {"type": "bind", "source": "/mnt/karaoke", "target": "/mnt/karaoke", "read_only": True}
    for name in ("fetch", "preview"):
        assert mount in services[name]["volumes"]
        assert services[name]["environment"]["ROADIE_COLLECTION"] == "/mnt/karaoke"


def test_the_additions_for_a_lan(compose):
    files = "compose.yaml:compose.dns.yaml:compose.lan-redis.yaml"
    more = {"DNS_PROVIDER": "cloudflare", "DNS_API_TOKEN": "dns-secret", "REDIS_LAN_ADDRESS": "192.0.2.10"}

    services = services_in(compose(MAIN | more | {"COMPOSE_FILE": files}))

    assert ("redis", "192.0.2.10") in published(services)
    assert [name for name, service in services.items() if "dns-secret" in str(service)] == ["caddy"]


def test_a_worker_machine_needs_only_its_own_settings(compose):
    settings = {"ROADIE_REDIS_URL": "redis://:x@192.0.2.10", "NFS_SERVER": "192.0.2.10", "NFS_EXPORT": "/srv/roadie"}

    result = compose(settings | {"COMPOSE_FILE": "compose.worker.yaml"})

    services = services_in(result)
    assert services.keys() == {*POOLS, "upgrade"}
    assert_are_roles(services, POOLS)
    assert not published(services)
    assert yaml.safe_load(result.stdout)["volumes"]["library"]["driver_opts"]["device"] == ":/srv/roadie"


@pytest.fixture
def run_role(make_cluster):
    cluster = make_cluster()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return cluster, lambda *arguments, **settings: cluster.spawn(
        [DEPLOY / "run-role", *arguments], PATH=path, **settings
    )


def test_a_containers_command_passes_on_signals_and_exit_codes(run_role, letsdj):
    _, start = run_role
    assert start("no-such-role").wait(60) == 2

    poller = start("poller")
    wait_until(lambda: letsdj.polls, "a poll")
    (role,) = psutil.Process(poller.pid).children()
    poller.terminate()
    poller.wait(60)
    assert not role.is_running()


def test_a_container_with_a_wrong_setting_waits_instead_of_restarting(run_role):
    cluster, start = run_role
    poller = start("poller", ROADIE_MAX_TRANSFERS="many")

    wait_until(lambda: psutil.Process(poller.pid).name() == "sleep", "the wait")

    assert "ROADIE_MAX_TRANSFERS is wrong" in cluster.log
    poller.terminate()
    assert poller.wait(60)


def test_redis_accepts_its_configuration(make_cluster):
    cluster = make_cluster()
    folder = cluster.folder / "shipped"
    folder.mkdir()
    cluster.spawn(["redis-server", DEPLOY / "redis.conf", "--port", "0", "--dir", folder, "--unixsocket", "socket"])
    wait_until((folder / "socket").exists, "Redis to start")

    with Redis(unix_socket_path=str(folder / "socket")) as redis:
        assert redis.config_get("appendonly", "maxmemory-policy") == {
            "appendonly": "yes",
            "maxmemory-policy": "noeviction",
        }


@pytest.mark.parametrize("way", ["Compose", "systemd"])
def test_redis_starts_with_its_data_after_a_power_cut_has_torn_its_last_write(make_cluster, way):
    cluster = make_cluster()
    (folder := cluster.folder / "shipped").mkdir()
    (folder / "docker-entrypoint.sh").write_text('exec "$@"')
    (folder / "docker-entrypoint.sh").chmod(0o755)
    if way == "Compose":
        script = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["redis"]["entrypoint"][2]
    else:
        unit = dict(re.findall(r"^(\w+)=-?(.*)", (DEPLOY / "redis-server.conf").read_text(), re.M))
        check = unit["ExecStartPre"].replace("/usr/bin/", "").replace("/var/lib/redis/", "")
        script = f'echo {unit["StandardInputText"]} | {check}; exec "$@"'
    script = f"cd {folder}; PATH=$PATH:{folder}; {script.replace('$$', '$')}"

    for start in (1, 2):
        arguments = ["redis-server", DEPLOY / "redis.conf", "--port", "0", "--unixsocket", f"socket{start}"]
        server = cluster.spawn(["sh", "-c", script, "sh", *arguments])
        wait_until((folder / f"socket{start}").exists, "Redis to start")
        with Redis(unix_socket_path=str(folder / f"socket{start}"), retry_on_error=[BusyLoadingError]) as redis:
            assert redis.incr("starts") == start
        server.terminate()
        server.wait()
        [log] = folder.rglob("*.incr.aof")
        log.write_bytes(log.read_bytes() + b"*2\r\n$4\r\nINCR\r\n$6\r\nsta" + bytes(99))
