"""Songs in another key, and songs that are fetched while a guest listens to their preview."""

import re
import time

import pytest
import requests

from roadie.library.collection import SCAN
from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.keys import key_id
from roadie.model.own_files import Sound
from sandbox.cluster import wait_until
from sandbox.collection import write_shelves
from sandbox.youtube import catalogue
from sandbox.youtube.moods import HEADSET, TV, Mood
from tests.songs import downloading, running_fetches
from tests.support import DONE, PATIENCE, quick_cluster


@pytest.fixture(scope="module")
def shared_party(processes, tmp_path_factory):
    files = tmp_path_factory.mktemp("files")
    write_shelves(files, ["Okra Velvet - Heard Out.zip", "Odd/Paper Kite - Tin Roofs.zip"], 4)
    with quick_cluster(ROADIE_PREFETCH_MB_PER_HOUR="500", ROADIE_COLLECTION=str(files)) as cluster:
        yield cluster.run_roles("fetch", "search", "preview", "serve")


@pytest.fixture
def cluster(party):
    yield party
    party.youtube.mbit = 400
    party.redis.delete("roadie:pace:youtube:was-limited", "roadie:pace:youtube:asked")


def at_rest(services):
    time.sleep(0.3)  # A search settles for a tenth of a second on the sandbox's clock.
    wait_until(lambda: not services.board.overview().works, "the prefetches to end")


def prefetches(cluster):
    metrics = requests.get(cluster.metrics_url, timeout=10).text
    return set(re.findall(r'^roadie_prefetches_total{reason="(\w+)",result="(\w+)"} [1-9]', metrics, re.MULTILINE))


def test_a_search_in_a_key_is_previewed_and_fetched_from_one_download(cluster, services):
    services.youtube_pace.pause(0)  # This ends guessing, which would look the video up too.
    letsdj, request = cluster.letsdj, catalogue.song("Marlow Finch", "Paper Lanterns").request
    plain, lower = (letsdj.search(request + key).wait(PATIENCE)["results"] for key in ("", " key -2"))
    plain = [it for it in plain if not it["externalId"].startswith("key.")]
    assert [it["externalId"] for it in lower] == [f"key.down2-{it['externalId']}" for it in plain]
    assert all(it["title"].endswith("Key -2]") for it in lower)

    assert letsdj.preview(lower[1]["externalId"]).wait(PATIENCE) == DONE
    original = plain[0]["externalId"]
    with letsdj.together():  # With one slot, neither may hold it while it waits.
        jobs = [letsdj.fetch(f"key.{key}-{original}") for key in ("down2", "up3")]
    assert [job.wait(PATIENCE) for job in jobs] == [DONE] * 2
    assert letsdj.tracks[lower[0]["externalId"]]["title"] == lower[0]["title"]
    assert (cluster.youtube.stats[f"watch:{original}"], original in letsdj.tracks) == (1, True)
    fetched = [it.song for it in services.history.read() if it.what == "fetched"]
    assert sorted(fetched) == sorted(services.library.ids())


def test_a_key_fails_as_its_original_does(cluster):
    assert cluster.letsdj.fetch("key.up1-private____").wait(PATIENCE)["error"] == "This video is private."


def test_a_previewed_song_waits_unseen_and_costs_no_more_bytes(cluster, services):
    letsdj, stats = cluster.letsdj, cluster.youtube.stats
    assert letsdj.preview("listened_to").wait(PATIENCE) == DONE
    wait_until(lambda: services.prefetched.has("listened_to"), "the prefetch")
    assert "listened_to" not in letsdj.tracks
    assert requests.get(letsdj.media_url("listened_to"), timeout=10).status_code == 404

    before = stats["bytes:listened_to"]
    assert letsdj.fetch("listened_to").wait(PATIENCE) == DONE
    assert (stats["bytes:listened_to"], stats["watch:listened_to"]) == (before, 1)
    assert requests.get(letsdj.media_url("listened_to"), timeout=10).status_code == 200


def test_a_song_queued_during_its_prefetch_carries_on(cluster, services):
    letsdj, youtube = cluster.letsdj, cluster.youtube
    youtube.mbit = 4
    assert letsdj.preview("queued_soon").wait(PATIENCE) == DONE
    before = youtube.stats["bytes:queued_soon"]
    downloading(services, "queued_soon")
    job = letsdj.fetch("queued_soon")
    assert (job.wait(PATIENCE), "retrying" in job.phases) == (DONE, False)
    assert youtube.stats["bytes:queued_soon"] - before < 1.2 * services.library.size("queued_soon")


def test_a_prefetch_gives_way_and_is_not_tried_again(cluster, services):
    cluster.youtube.mbit = 4
    assert cluster.letsdj.preview("passed_over").wait(PATIENCE) == DONE
    cluster.youtube.mbit = 0.5
    downloading(services, "passed_over")
    job = cluster.letsdj.fetch("next_singer")
    wait_until(lambda: "next_singer" in running_fetches(services), "the slot")
    cluster.youtube.mbit = 400
    assert job.wait(PATIENCE) == DONE
    wait_until(lambda: not services.board.overview().works, "the prefetch to be dropped")
    assert (services.prefetched.has("passed_over"), cluster.youtube.stats["watch:passed_over"]) == (False, 1)
    assert services.prefetched.spent.refund("previewed:passed_over") <= cluster.youtube.stats["bytes:passed_over"]


def test_a_pause_ends_the_prefetch_that_is_under_way(cluster, services, monkeypatch):
    cluster.youtube.mbit = 4
    assert cluster.letsdj.preview("cut_by_429_").wait(PATIENCE) == DONE
    cluster.youtube.mbit = 0.5
    downloading(services, "cut_by_429_")
    monkeypatch.setattr(cluster.youtube, "mood", Mood(outages={"search": 429}))
    assert "rate-limiting" in cluster.letsdj.search("one too many").wait(PATIENCE)["error"]
    cluster.youtube.mbit = 400
    wait_until(lambda: not services.board.overview().works, "the prefetch to be dropped")
    assert not services.prefetched.has("cut_by_429_")
    assert not re.search(r'outcome="cancelled".* [1-9]', requests.get(cluster.metrics_url, timeout=10).text)

    monkeypatch.undo()
    wait_until(lambda: not services.youtube_pace.paused_seconds(), "the pause to end")
    first = cluster.letsdj.search("Otis Penhallow - Umbrella Weather").wait(PATIENCE)["results"][0]["externalId"]
    at_rest(services)
    assert cluster.youtube.stats[f"watch:{first}"] == 0, "guessing should have stopped for the evening"


def test_a_sure_search_has_its_first_result_and_that_ones_preview_ready(cluster, services):
    letsdj, stats = cluster.letsdj, cluster.youtube.stats
    song, *others = (it["externalId"] for it in letsdj.search("Mai Lan - Diễm Xưa").wait(PATIENCE)["results"])
    wait_until(lambda: services.prefetched.has(song), "the guess")
    assert song not in letsdj.tracks
    assert not any(stats[f"watch:{it}"] for it in others)

    before = stats[f"bytes:{song}"]
    cluster.redis.delete("roadie:prefetch:spent")  # As after an hour.
    assert letsdj.preview(song).wait(PATIENCE) == letsdj.fetch(song).wait(PATIENCE) == DONE
    assert (stats[f"bytes:{song}"], stats[f"watch:{song}"]) == (before, 1)
    wait_until(lambda: {("guessed", "made"), ("guessed", "queued")} <= prefetches(cluster), "the metrics")

    assert letsdj.search("Mai Lan - Diễm Xưa +1").wait(PATIENCE)["results"][0]["externalId"] == key_id(song, 1)
    wait_until(lambda: services.prefetched.has(key_id(song, 1)), "the guess at a library song's key")


def test_no_guess_follows_an_unsure_search_or_the_owners_or_one_past_half_the_pace(cluster, services):
    watched = {it for it in cluster.youtube.stats if it.startswith("watch:")}
    for term in ("Harbour Lights", "no such song at all"):
        cluster.letsdj.search(term).wait(PATIENCE)
        at_rest(services)
    services.ask(Job(purposes.OWNERS_SEARCH, "Ada Thornbury - Midnight Ferry", timeout_seconds=PATIENCE))
    at_rest(services)
    for number in range(75):
        services.youtube_pace.ask(f"video{number}", purposes.FETCH)
    cluster.letsdj.search("Ada Thornbury - Midnight Ferry").wait(PATIENCE)
    at_rest(services)
    assert {it for it, count in cluster.youtube.stats.items() if it.startswith("watch:") and count} <= watched


def test_past_half_the_pace_a_previewed_song_is_not_prefetched_either(cluster, services):
    for number in range(75):
        services.youtube_pace.ask(f"video{number}", purposes.FETCH)
    assert cluster.letsdj.preview("one_too_far").wait(PATIENCE) == DONE
    at_rest(services)
    assert not services.prefetched.has("one_too_far")


def test_a_rate_limit_that_a_preview_survives_stops_prefetching(cluster, services, monkeypatch):
    monkeypatch.setattr(cluster.youtube, "mood", Mood(outages={HEADSET: 429}, treatments={TV: "withhold"}))
    assert cluster.letsdj.preview("half_served").wait(PATIENCE) == DONE
    at_rest(services)
    assert cluster.youtube.stats["watch:half_served"] <= 2
    assert not services.youtube_pace.paused_seconds()


def test_a_prefetched_file_follows_the_owners_corrections(cluster, services):
    letsdj, prefetched = cluster.letsdj, services.prefetched
    [(song, file)] = wait_until(lambda: services.collection.find("paper kite"), "the scan").items()
    assert letsdj.preview(song).wait(PATIENCE) == DONE
    wait_until(lambda: prefetched.has(song), "the prefetch")
    at_rest(services)

    services.recipes.choose_sound(song, file, Sound.LEFT)
    assert letsdj.preview(song).wait(PATIENCE) == DONE
    at_rest(services)
    assert prefetched.description(song).recipe.steps == (Sound.LEFT,)

    services.recipes.turn_folder("Odd/")
    services.ask(Job(purposes.SCAN, SCAN, timeout_seconds=PATIENCE))
    assert letsdj.fetch(song).wait(PATIENCE) == DONE
    assert letsdj.tracks[song]["artist"] == file.title
    assert letsdj.tracks[song]["title"] == file.artist


def test_a_song_that_is_previewed_again_is_prefetched_again(cluster, services):
    for song in ("first_heard", "then_other_"):
        cluster.youtube.mbit = 4
        assert cluster.letsdj.preview(song).wait(PATIENCE) == DONE
        cluster.youtube.mbit = 1
        downloading(services, song)
    assert not services.prefetched.has("first_heard")
    assert cluster.letsdj.preview("first_heard").wait(PATIENCE) == DONE
    downloading(services, "first_heard")
    cluster.youtube.mbit = 400
    wait_until(lambda: services.prefetched.has("first_heard"), "the second prefetch")


def test_a_previewed_key_of_a_file_waits_unseen_with_its_original(cluster, services):
    [original] = wait_until(lambda: services.collection.find("heard out"), "the scan")
    lower = key_id(original, -1)
    assert cluster.letsdj.preview(lower).wait(PATIENCE) == DONE
    wait_until(lambda: services.prefetched.has(lower), "the prefetch")
    assert {original, lower}.isdisjoint(services.library.ids())

    made_ahead = [services.prefetched.path(it).stat().st_ino for it in (original, lower)]
    assert cluster.letsdj.fetch(lower).wait(PATIENCE) == DONE
    assert [services.library.media_path(it).stat().st_ino for it in (original, lower)] == made_ahead
    assert cluster.letsdj.tracks[lower]["title"] == "Heard Out [Key -1]"


def test_a_key_that_is_queued_while_its_original_is_prefetched_downloads_it_once(cluster, services):
    cluster.youtube.mbit = 4
    assert cluster.letsdj.preview("key.up2-in_a_hurry_").wait(PATIENCE) == DONE
    downloading(services, "in_a_hurry_")
    assert cluster.letsdj.fetch("key.up2-in_a_hurry_").wait(PATIENCE) == DONE
    assert cluster.youtube.downloads["in_a_hurry_", 136] == 1
    assert "in_a_hurry_" in cluster.letsdj.tracks


def test_the_hours_bytes_bound_what_nobody_queues(cluster, services):
    cluster.redis.delete("roadie:prefetch:spent")
    assert services.prefetched.spent.spend("unqueued___", 499_999_000, most=500_000_000)
    assert not services.prefetched.spent.spend("unqueued___", 2000, most=500_000_000)
    assert cluster.letsdj.preview("over_budget").wait(PATIENCE) == DONE
    wait_until(lambda: not services.board.overview().works, "the prefetch to be dropped")
    assert not services.prefetched.has("over_budget")
    services.prefetched.spent.refund("unqueued___")
    assert services.prefetched.spent.spend("unqueued___", 2000, most=2000)
