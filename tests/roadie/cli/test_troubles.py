"""What the tools say about an installation that is stopped or wrongly set up."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Job
from roadie.model.purposes import Pool
from sandbox.discourse import ADMIN_KEY, BOT, DiscourseServer
from sandbox.machine import free_address
from tests.support import quick_cluster, take, write_forum_status


@pytest.fixture(scope="module")
def idle(processes):
    """Redis and the library, and no role."""
    with quick_cluster() as cluster:
        yield cluster


@pytest.fixture
def run(idle, roadie):
    shutil.copy(idle.folder / ".env", ".env")
    return lambda *arguments, **variables: roadie(idle, *arguments, **variables)


def nowhere():
    return free_address()


def test_the_command_loads_nothing_heavy():
    code = "import sys, roadie.cli; print(*{'redis', 'celery', 'requests', 'segno', 'yt_dlp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_with_no_role_running_the_doctor_claims_and_announces_nothing(idle, run):
    result = run("doctor")
    assert result.exit_code == 1
    for fix in (
        "roadie worker fetch search preview",
        "roadie poller",
        "roadie serve",
    ):
        assert f"`{fix}`" in result.stdout
    assert not idle.letsdj.polls
    assert idle.letsdj.announcement is None


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"ROADIE_FETCH_CONCURENCY": "2"}, "Did you mean ROADIE_FETCH_CONCURRENCY?"),
        ({"ROADIE_WALLPAPER": "blue"}, "warn  ROADIE_WALLPAPER is not a setting"),
        ({"ROADIE_MAX_HEIGHT": "tall"}, "fail  ROADIE_MAX_HEIGHT is wrong"),
        ({"ROADIE_REDIS_URL": "nas:6379"}, "fail  ROADIE_REDIS_URL is wrong"),
        ({"ROADIE_REDIS_URL": ""}, "Start `roadie up`"),
        ({"ROADIE_DATA_DIR": "unmounted"}, "Mount ROADIE_DATA_DIR"),
        ({"ROADIE_MIN_FREE_MB": "1000000000"}, "Free some space"),
    ],
)
def test_the_doctor_names_the_fix(run, variables, complaint):
    assert complaint in run("doctor", **variables).stdout
    assert not Path("unmounted").exists()


def test_a_wrong_redis_password_is_named_but_not_shown(idle, run):
    output = run("doctor", ROADIE_REDIS_URL=idle.environment["ROADIE_REDIS_URL"].replace("//:", "//:wrong")).output
    assert "Redis refused the password" in output
    assert "wrong" not in output


def test_a_machine_with_only_search_workers_needs_few_settings(run):
    Path(".env").unlink()
    output = run("doctor", ROADIE_DATA_DIR=None, ROADIE_BASE_URL=None).stdout
    assert "The settings are valid." in output


def test_an_env_file_that_is_public_or_misspelt_is_found(run):
    with Path(".env").open("a") as file:
        file.write("export roadie_consol_password='a-long-secret'\r\n")
    Path(".env").chmod(0o644)
    output = run("doctor").stdout
    assert "chmod 600 .env" in output
    assert "Did you mean ROADIE_CONSOLE_PASSWORD?" in output
    assert "a-long-secret" not in output


def test_a_redis_that_would_lose_jobs_fails(idle, run):
    idle.redis.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru")
    output = run("doctor").stdout
    idle.redis.config_set("appendonly", "yes", "maxmemory-policy", "noeviction")
    assert "`appendonly yes`" in output
    assert "`maxmemory-policy noeviction`" in output


def test_the_doctor_asks_the_forum_when_one_is_set(idle, run):
    idle.redis.delete("roadie:forum:status")
    output = run("doctor", ROADIE_FORUM_URL=f"http://{nowhere()}").stdout.partition("Forum\n")[2]
    assert "fail  ROADIE_FORUM_API_KEY is not set" in output
    assert "Start `roadie forum`" in output


def test_a_forum_that_accepts_the_key_and_is_followed_passes(idle, run):
    write_forum_status(idle.redis, "following", "", 1)
    with DiscourseServer() as discourse:
        account = {"ROADIE_FORUM_API_KEY": ADMIN_KEY, "ROADIE_FORUM_USERNAME": BOT, "ROADIE_FORUM_TOPICS": "1"}
        output = run("doctor", ROADIE_FORUM_URL=discourse.url, **account).stdout
    assert output.partition("Forum\n")[2].count("  ok  ") == 2, output
    assert ADMIN_KEY not in output


@pytest.mark.parametrize(
    ("arguments", "variables", "fix"),
    [
        (["status"], {"ROADIE_REDIS_URL": ""}, "roadie up"),
        (["status", "--json"], {"ROADIE_REDIS_URL": "unix:///nowhere"}, "ROADIE_REDIS_URL"),
        (["status"], {"ROADIE_REDIS_URL": "nas"}, "ROADIE_REDIS_URL"),
        (["health", "poller"], {}, "roadie poller"),
        (["health", "serve"], {}, "roadie serve"),
        (["health", "serve"], {"ROADIE_BIND": "8700"}, "ROADIE_BIND"),
        (["health", "search"], {}, "roadie worker search"),
        (["health", "search"], {"ROADIE_REDIS_URL": ""}, "roadie up"),
    ],
)
def test_a_trouble_is_one_line_with_its_fix(run, arguments, variables, fix):
    result = run(*arguments, **variables)
    assert result.exit_code != 0
    [line] = result.output.splitlines()
    assert fix in line


@pytest.mark.parametrize(("state", "code"), [("following", 0), ("backing_off", 0), ("refused", 1), ("broken", 1)])
def test_the_forum_is_unhealthy_only_if_it_needs_the_owner(idle, run, state, code):
    write_forum_status(idle.redis, state, "the reason", None)
    result = run("health", "forum", ROADIE_FORUM_URL=f"http://{nowhere()}")
    assert result.exit_code == code
    assert "the reason" in result.output


def test_status_shows_a_guests_words_as_text(idle, run, services_of):
    board = services_of(idle).board
    board.add([Job(purposes.SEARCH, "[/bold] :smile: \x1b[2J\u202e Diễm xưa", id="j1", timeout_seconds=60)])
    lease = take(board, Pool.SEARCH, "nas")
    shown = "[/bold] :smile:  [2J Diễm xưa"
    assert shown in run("status").stdout
    board.finish(lease, Failure(Cause.NO_MATCH))
    output = run("status").stdout
    assert f"{shown}: Nothing on YouTube matches this." in output
    assert "No fetch or search or preview worker" in output


def test_neither_a_worker_nor_the_doctor_shows_a_proxys_password(idle, run):
    broken = {"ROADIE_YTDLP_ARGS": f"--proxy http://me:Zebra/Quilt@{nowhere()}"}
    misplaced = {"ROADIE_YTDLP_ARGS": f"--socket-timeout 'http://me:Zebra Quilt@{nowhere()}'"}
    for said in (run("doctor", **broken).output, idle.run("worker", "search", **misplaced).stderr):
        assert "ROADIE_YTDLP_ARGS is wrong" in said
        assert "Zebra" not in said
        assert "Quilt" not in said


def test_the_doctor_only_warns_of_a_short_console_password(run):
    warning = "warn  ROADIE_CONSOLE_PASSWORD has fewer than 12 characters"
    assert warning in run("doctor", ROADIE_CONSOLE_PASSWORD="abc").stdout
    assert warning not in run("doctor", ROADIE_CONSOLE_PASSWORD="twelve chars").stdout
