import re
import signal

from roadie.preloads.batches import PreloadState
from roadie.preloads.lists import read_lines
from sandbox.cluster import wait_until
from tests.roadie.cli.library.support import finished, link, preload, run, start


def running_fetches(services):
    return {work.subject: work for work in services.board.overview().works if work.state == "running"}


def downloading(services, video_id):
    def is_downloading():
        work = running_fetches(services).get(video_id)
        return work and work.phase == "downloading"

    wait_until(is_downloading, f"{video_id} to be downloading")


def test_links_words_and_a_playlist_are_preloaded_and_a_bad_line_stops_no_other(cluster):
    cluster.youtube.playlists["PLwishes000001"] = ["listed_one_", "private____"]
    cluster.youtube.titles["listed_one_"] = "Nena - 99 [bold]Luftballons :smile: (Karaoke)"
    lines = [
        "https://example.com/watch?v=aaaaaaaaaaa",
        "https://music.youtube.com/watch?v=linked_song&si=abc",
        "Queen - Radio Ga Ga",
        "https://www.youtube.com/playlist?list=PLwishes000001",
        "nothing at all",
        "https://www.youtube.com/playlist?list=PLdoesnotexist",
    ]
    result = run(cluster, "add", *lines)

    progress, failures = result.stdout.split("3 ready, 4 failed.\n")
    match = re.search(r"fetching +line 3: Queen - Radio Ga Ga -> .+ \((.{11})\)\n", progress)[1]
    assert {"linked_song", "listed_one_", match} <= cluster.letsdj.tracks.keys()
    assert cluster.letsdj.tracks["listed_one_"]["title"] in progress
    assert "[7/7]" in progress
    reasons = ["1: .*Only YouTube links", r"4: .*\(private____\): .*private", "5: .*Nothing on YouTube", "6: "]
    for failure, reason in zip(failures.splitlines(), reasons, strict=True):
        assert re.match(f"failed +line {reason}", failure)
    assert result.returncode == 1


def test_a_spreadsheets_csv_and_a_pasted_list_give_the_same_song(cluster):
    (cluster.folder / "wishes.csv").write_bytes("Title;Artist\r\nDéjà Vu;Beyoncé\r\n".encode("cp1252"))
    from_file = run(cluster, "add", "--file", "wishes.csv")
    downloads = cluster.youtube.downloads.total()
    pasted = run(cluster, "add", typed="1. Beyoncé - Déjà Vu\n\n")

    songs = {re.search(r"ready .*: Beyoncé - Déjà Vu -> (.*)", result.stdout)[1] for result in (from_file, pasted)}
    assert len(songs) == 1
    assert (from_file.returncode, pasted.returncode) == (0, 0)
    assert cluster.youtube.downloads.total() == downloads


def test_ctrl_c_leaves_the_preloads_going_until_they_are_cancelled(cluster, services, roadie):
    with start(cluster, "add", link("crawling___")) as adding:
        batch_id = re.search(r"batch (\S+)\.", adding.stdout.readline())[1]
        adding.send_signal(signal.SIGINT)
        assert f"roadie library cancel {batch_id}" in adding.stderr.read()
    assert adding.returncode == 130
    downloading(services, "crawling___")
    assert re.fullmatch(f"{batch_id} .* roadie add: 1 to go\n", roadie("library", "preloads").stdout)

    assert roadie("library", "cancel", batch_id).exit_code == 0
    finished(services, services.preloads.get(batch_id))
    assert roadie("library", "preloads", batch_id).stdout.endswith("1 cancelled.\n")
    assert services.board.overview().works == ()


def test_a_party_fetch_takes_the_only_slot_and_goes_before_every_waiting_preload(cluster, services):
    cluster.youtube.mbit = 0.5
    preloads = ["preload_a__", "preload_b__"]
    batch = preload(services, *preloads)
    downloading(services, preloads[0])
    with cluster.letsdj.together():
        jobs = [cluster.letsdj.fetch("party_next_", 1), cluster.letsdj.fetch("party_last_", 10**12)]
    downloading(services, "party_next_")
    cluster.youtube.mbit = 400

    assert {it.state for it in finished(services, batch).preloads} == {PreloadState.READY}
    assert [job.status for job in jobs] == ["done", "done"]
    assert list(cluster.letsdj.tracks)[-4:] == ["party_next_", "party_last_", *preloads]


def test_preloads_survive_a_redis_flush_and_a_restart(cluster, services):
    cluster.youtube.mbit = 0.5
    batch = services.preloads.add(read_lines([link("survivor___"), "ABBA - SOS"]), "a test")
    downloading(services, "survivor___")
    cluster.redis.flushall()
    downloading(services, "survivor___")
    for process in (cluster.poller, cluster.roles["fetch"]):
        process.terminate()
        process.wait()
    cluster.redis.flushall()
    cluster.youtube.mbit = 400
    cluster.poller, cluster.roles["fetch"] = cluster.role("poller"), cluster.role("worker", "fetch")

    done = finished(services, batch).preloads
    assert [it.state for it in done] == [PreloadState.READY] * 2
    assert {it.external_id for it in done} <= cluster.letsdj.tracks.keys()


def test_a_preload_with_a_slot_of_its_own_leaves_the_link_to_a_party_fetch(cluster, services):
    cluster.redis.flushall()  # Forgets the fast link, beside which this test's would count as crawling.
    second_worker = cluster.role("worker", "fetch")
    wait_until(lambda: sum(it.slots for it in services.workers.alive() if it.kind == "fetch") == 2, "a second slot")
    cluster.youtube.mbit = 1.5  # Any slower, and four streams at once would count as stalled.
    batch = preload(services, "head_start_")
    downloading(services, "head_start_")
    cluster.letsdj.fetch("overtaker__")
    downloading(services, "overtaker__")
    cluster.youtube.mbit = 4

    def preload_when_party_is_at(percent):
        def look():
            running = running_fetches(services)
            return (running["overtaker__"].percent or 0) >= percent and running["head_start_"]

        work = wait_until(look, f"the party's song to reach {percent}%")
        return work.lease, work.phase, work.percent

    assert preload_when_party_is_at(35) == preload_when_party_is_at(60)
    cluster.youtube.mbit = 400
    assert finished(services, batch).preloads[0].state is PreloadState.READY
    second_worker.terminate()
    second_worker.wait()


def test_a_damaged_batch_holds_up_no_other(cluster, services, roadie):
    damaged = services.storage.preloads / "0-damaged.json"
    damaged.write_text("{")
    assert finished(services, preload(services, "private____")).preloads[0].cause == "private"
    assert "0-damaged.json is damaged" in roadie("library", "preloads").stderr
    damaged.unlink()
