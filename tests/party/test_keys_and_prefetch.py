"""Songs in another key, and songs that are fetched while a guest listens to their preview."""

import pytest
import requests

from sandbox.cluster import wait_until
from sandbox.youtube import catalogue
from sandbox.youtube.moods import Mood
from tests.songs import downloading, running_fetches
from tests.support import DONE, PATIENCE, quick_cluster


@pytest.fixture(scope="module")
def shared_party(processes):
    with quick_cluster(ROADIE_PREFETCH_MB_PER_HOUR="500") as cluster:
        yield cluster.run_roles("fetch", "search", "preview", "serve")


@pytest.fixture
def cluster(party):
    yield party
    party.youtube.mbit = 400


def test_a_search_in_a_key_is_previewed_and_fetched_from_one_download(cluster, services):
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
    assert services.prefetched.spent.refund("passed_over") <= cluster.youtube.stats["bytes:passed_over"]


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


def test_the_hours_bytes_bound_what_nobody_queues(cluster, services):
    cluster.redis.delete("roadie:prefetch:spent")
    assert services.prefetched.spent.spend("unqueued___", 499_999_000, most=500_000_000)
    assert not services.prefetched.spent.spend("unqueued___", 2000, most=500_000_000)
    assert cluster.letsdj.preview("over_budget").wait(PATIENCE) == DONE
    wait_until(lambda: not services.board.overview().works, "the prefetch to be dropped")
    assert not services.prefetched.has("over_budget")
    services.prefetched.spent.refund("unqueued___")
    assert services.prefetched.spent.spend("unqueued___", 2000, most=2000)
