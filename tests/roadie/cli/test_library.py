"""Removing, verifying and syncing, beside a running poller and worker."""

import json
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from roadie.letsdj.sync import Busy
from roadie.model.failures import Failure
from sandbox.cluster import wait_until
from tests.roadie.cli.commands import run
from tests.songs import downloading, finished, link, preload, shelve, unmounted
from tests.support import PATIENCE


@pytest.fixture
def cluster(working):
    return working


@pytest.fixture(autouse=True)
def _an_empty_library(services):
    yield
    services.catalogue.remove(services.library.ids())


def stock(services, *external_ids):
    for external_id in external_ids:
        shelve(services, external_id)
    services.catalogue.sync(external_ids)


def test_remove_asks_first_and_takes_links_and_ids_that_look_like_options(cluster, services, roadie):
    doomed = ["-ydashed___", "--yes_doubl", "linked_____"]
    stock(services, "kept_______", *doomed)
    command = ["library", "remove", *doomed[:2], link(doomed[2])]

    declined = roadie(cluster, *command, typed="n\n")
    assert "the sync token must be Roadie's own" in declined.stdout
    mistyped = roadie(cluster, *command, "typo", "--yes")
    assert "is not a song's id or link" in mistyped.stderr
    assert (declined.exit_code, mistyped.exit_code, len(services.library.ids())) == (1, 1, 4)

    assert roadie(cluster, *command, typed="y\n").exit_code == 0
    assert sorted(cluster.letsdj.tracks) == services.library.ids() == ["kept_______"]
    assert len(list(services.storage.library.iterdir())) == 2


def test_remove_all_asks_first_and_takes_even_what_has_lost_its_files(cluster, services, roadie):
    stock(services, "whole______", "no_video___", "no_files___")
    services.library.media_path("no_video___").unlink()
    services.library.delete("no_files___")

    assert roadie(cluster, "library", "remove").exit_code == 2
    assert roadie(cluster, "library", "remove", "--all", "--yes", "whole______").exit_code == 2
    assert "the whole library, 3 songs" in roadie(cluster, "library", "remove", "--all", typed="n\n").stdout
    assert "whole______" in cluster.letsdj.tracks

    assert roadie(cluster, "library", "remove", "--all", typed="y\n").exit_code == 0
    wait_until(lambda: not services.removals.pending(), "the removal")
    assert (cluster.letsdj.tracks, services.library.described_ids()) == ({}, [])


def test_remove_all_clears_letsdj_of_a_library_that_was_lost(cluster, roadie):
    cluster.letsdj.tracks["forgotten__"] = {"externalId": "forgotten__", "title": "Forgotten"}
    assert "was empty" in roadie(cluster, "library", "remove", "--all", "--yes").stdout
    assert cluster.letsdj.tracks == {}


def test_a_fetch_that_finishes_during_a_removal_keeps_its_song(cluster, services):
    stock(services, "doomed_____")
    with ThreadPoolExecutor() as pool, cluster.letsdj.faults.holding_syncs() as hold:
        job = cluster.letsdj.fetch("just_in____")
        wait_until(lambda: services.library.find("just_in____"), "the song to be published")
        with pytest.raises(Busy):
            services.catalogue.remove(["doomed_____"], wait_seconds=0.2)
        removal = pool.submit(services.catalogue.remove, ["doomed_____"])
        hold.release()
        removal.result(PATIENCE)
    wait_until(lambda: job.status == "done", "the fetch")
    replacement = next(sync for sync in reversed(cluster.letsdj.syncs) if sync["final"])
    assert [track["externalId"] for track in replacement["tracks"]] == services.library.ids() == ["just_in____"]


def test_a_song_that_is_fetched_while_it_is_being_removed_ends_up_playable(cluster, services):
    stock(services, "wanted_back")
    wait_until(lambda: not services.catalogue.owed(for_seconds=0), "earlier syncs")
    with ThreadPoolExecutor() as pool, cluster.letsdj.faults.holding_syncs() as hold:
        removal = pool.submit(services.catalogue.remove, ["wanted_back"])
        hold.wait(PATIENCE)
        job = cluster.letsdj.fetch("wanted_back")
        wait_until(lambda: services.board.holds(job.id), "the job to be claimed")
        assert services.library.ids() == ["wanted_back"]
        hold.release()
        removal.result(PATIENCE)
    wait_until(lambda: job.status == "done", "the fetch")
    assert sorted(cluster.letsdj.tracks) == services.library.ids() == ["wanted_back"]


def test_an_unreadable_track_stops_a_removal_only_if_nothing_remembers_it(cluster, services, roadie):
    stock(services, "first______", "doomed_____", "unreadable_")
    listed = cluster.letsdj.tracks["unreadable_"]
    services.library.media_path("unreadable_").with_suffix(".json").write_text("{")
    assert roadie(cluster, "library", "remove", "--yes", "first______").exit_code == 0
    assert cluster.letsdj.tracks["unreadable_"] == listed

    services.index.drop(["unreadable_"])  # As when Redis loses its data.
    result = roadie(cluster, "library", "remove", "--yes", "doomed_____")
    assert result.exit_code == 1
    assert re.fullmatch("roadie: Nothing was removed.*unreadable_.*verify.*\n", result.stderr)
    assert sorted(cluster.letsdj.tracks) == services.library.ids() == ["doomed_____", "unreadable_"]

    assert roadie(cluster, "library", "remove", "--yes", "doomed_____", "unreadable_").exit_code == 0
    assert sorted(cluster.letsdj.tracks) == services.library.ids() == []


def test_nothing_is_removed_without_the_mount_or_without_lets_djs_consent(cluster, services):
    stock(services, "doomed_____", "kept_______")
    with unmounted(cluster), pytest.raises(Failure, match="not mounted"):
        services.catalogue.remove(["doomed_____"])
    with cluster.letsdj.faults.refusing_syncs(422, "no"):
        result = run(cluster, "library", "remove", "--yes", "doomed_____")
    assert (result.returncode, result.stderr) == (1, "roadie: lets.dj answered 422: 'no'.\n")
    assert sorted(cluster.letsdj.tracks) == services.library.ids() == ["doomed_____", "kept_______"]


def test_a_removal_waits_for_a_download_and_a_fetch_or_the_owner_can_keep_the_song(cluster, services, roadie):
    stock(services, "doomed_____", "sung_again_", "regretted__")
    services.previews.path("doomed_____").write_bytes(b"clip")
    slow = cluster.letsdj.fetch("crawling___")
    downloading(services, "crawling___")
    result = roadie(cluster, "library", "remove", "--yes", *services.library.ids())
    assert (result.exit_code, "3 songs will go at the first safe moment" in result.stdout) == (0, True)
    assert roadie(cluster, "library", "list", "song").stdout.count("(being removed)") == 3
    assert "crawling___ is not waiting" in roadie(cluster, "library", "keep", "regretted__", "crawling___").stderr
    assert roadie(cluster, "library", "keep", "regretted__").stdout == "Kept 1 song.\n"
    before, job = services.library.find("sung_again_"), cluster.letsdj.fetch("sung_again_")
    wait_until(lambda: services.board.holds(job.id) or job.status == "done", "the job to be claimed")

    cluster.letsdj.cancel(slow)
    wait_until(lambda: not services.removals.pending() and not services.previews.has("doomed_____"), "the removal")
    assert sorted(cluster.letsdj.tracks) == services.library.ids() == ["regretted__", "sung_again_"]
    assert services.library.find("sung_again_") == before


def test_with_letsdj_down_it_says_so_plainly_and_the_song_goes_later(cluster, services, roadie):
    stock(services, "doomed_____")
    with cluster.letsdj.faults.down():
        result = roadie(cluster, "library", "remove", "--yes", "doomed_____")
        assert "Waiting for lets.dj, which is not answering." in result.stdout
        assert services.library.ids() == ["doomed_____"]
    wait_until(lambda: not services.removals.pending(), "the removal")
    assert list(cluster.letsdj.tracks) == services.library.ids() == []


def test_a_song_that_is_kept_while_the_replacement_is_on_its_way_is_sent_again(cluster, services):
    def is_listed_after_the_replacement():
        return any(sync["final"] for sync in cluster.letsdj.syncs[sent:]) and cluster.letsdj.tracks

    stock(services, "regretted__")
    wait_until(lambda: not services.catalogue.owed(for_seconds=0), "earlier syncs")
    sent = len(cluster.letsdj.syncs)
    with cluster.letsdj.faults.holding_syncs() as hold:
        services.removals.ask(["regretted__"])
        hold.wait(PATIENCE)
        services.removals.withdraw(["regretted__"])
    wait_until(is_listed_after_the_replacement)
    assert list(cluster.letsdj.tracks) == services.library.ids() == ["regretted__"]


def test_sync_sends_every_song_and_replaces_nothing(cluster, services, roadie):
    shelve(services, "unsent_____")
    assert roadie(cluster, "library", "sync").stdout == "Sent 1 song to lets.dj.\n"
    assert "unsent_____" in cluster.letsdj.tracks
    assert cluster.letsdj.syncs[-1]["final"] is False


def overwrite(path, start, end):
    data = bytearray(path.read_bytes())
    span = slice(int(len(data) * start), int(len(data) * end))
    data[span] = bytes(len(data[span]))
    path.write_bytes(data)


def edit(description, **changes):
    description.write_text(json.dumps(json.loads(description.read_text()) | changes))


DAMAGES = {
    "no_json____": lambda media, description: description.unlink(),
    "bad_json___": lambda media, description: description.write_text("{"),
    "wrong_json_": lambda media, description: edit(description, external_id="another____"),
    "no_title___": lambda media, description: edit(description, title=""),
    "no_video___": lambda media, description: media.unlink(),
    "-truncated_": lambda media, description: media.write_bytes(media.read_bytes()[:5000]),
    "no_header__": lambda media, description: overwrite(media, 0, 0.1),
    "holed______": lambda media, description: overwrite(media, 0.4, 0.6),
    "a_folder___": lambda media, description: (media.unlink(), media.mkdir()),
}


def test_verify_finds_each_kind_of_damage_changes_nothing_and_its_repairs_work(cluster, services, roadie):
    library = services.library
    finished(services, preload(services, "whole______"))
    for external_id, damage in DAMAGES.items():
        copy = shutil.copy(library.media_path("whole______"), services.storage.root / "copy")
        library.publish(replace(library.read("whole______"), external_id=external_id), copy)
        damage(library.media_path(external_id), library.media_path(external_id).with_suffix(".json"))

    def snapshot():
        return {path: path.stat().st_mtime_ns for path in services.storage.library.iterdir()}

    before, result = snapshot(), roadie(cluster, "library", "verify")
    repairs = dict(re.findall(r"^(.{11}): .*\n  Repair: (.*)", result.stdout, re.MULTILINE))
    assert (result.exit_code, repairs.keys(), snapshot()) == (1, DAMAGES.keys(), before)

    links = []
    for repair in repairs.values():
        *first, adding = map(shlex.split, repair.split(" && "))
        for command in first:
            subprocess.run(command, check=True)
        assert adding[:2] == ["roadie", "add"]
        links += adding[2:]
    assert roadie(cluster, "add", *links).exit_code == 0
    result = roadie(cluster, "library", "verify")
    assert (result.exit_code, result.stdout) == (0, "Checked 10 songs: none damaged.\n")


def test_a_song_deleted_by_hand_is_reported_and_can_be_removed(cluster, services, roadie):
    shelve(services, "by_hand____")
    services.catalogue.sync(["by_hand____"])
    services.library.delete("by_hand____")
    assert "by_hand____: it is still listed, but has no files" in roadie(cluster, "library", "verify").stdout

    result = roadie(cluster, "library", "remove", "--yes", "by_hand____", "never_here_")
    assert (result.exit_code, result.stdout.count("has no files")) == (0, 2)
    assert "by_hand____" not in {*cluster.letsdj.tracks, *services.index.ids()}
