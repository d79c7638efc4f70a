from datetime import date

import pytest

from roadie.model.purposes import Pool
from roadie.monitoring.workers import Checkup, Checkups, Worker
from roadie.settings.groups import WorkerSettings, load
from sandbox.cluster import wait_until
from sandbox.machine import free_address
from workers.pool.checkup import answer_any_checkup, judge_ytdlp


def test_a_worker_reports_what_its_machine_lacks(services, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("ROADIE_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("ROADIE_YTDLP_ARGS", f"--no-js-runtimes --proxy http://user:hunter2@{free_address()}")
    monkeypatch.setenv("ROADIE_COLLECTION", f"{tmp_path}/usb: {tmp_path}/nas")
    checkups, checkup = Checkups(services.redis), Checkup("1", None, asks_youtube=True)
    checkups.ask(checkup, ["fetch@nas"])
    answer_any_checkup(services, load(WorkerSettings), Worker(Pool.FETCH, "nas", "holder", 1, "1.0"))
    assert checkups.take("fetch@nas") is None

    answer = wait_until(lambda: checkups.answer_of(checkup, "fetch@nas"), "the answer")
    fixes = [finding.fix for finding in answer.findings if finding.verdict == "fail"]
    for fix, start in zip(
        fixes, ["Install deno", "Install ffmpeg", "Mount", "Check the worker's internet"], strict=True
    ):
        assert fix.startswith(start)
    unseen = f"It sees no songs in {tmp_path}/usb, {tmp_path}/nas, so it leaves those files to other workers."
    assert unseen in [finding.text for finding in answer.findings if finding.verdict == "warn"]
    assert "hunter2" not in repr(answer)
    assert not any(tmp_path.iterdir())


def test_a_checkup_that_runs_out_of_time_blames_no_program(services, monkeypatch):
    monkeypatch.setattr(Checkup, "seconds", 0)
    checkups, checkup = Checkups(services.redis), Checkup("1", None, asks_youtube=False)
    monkeypatch.setattr(Checkups, "take", lambda *_: checkup)
    answer_any_checkup(services, load(WorkerSettings), Worker(Pool.FETCH, "nas", "holder", 1, "1.0"))

    (finding,) = wait_until(lambda: checkups.answer_of(checkup, "fetch@nas"), "the answer").findings
    assert (finding.verdict, finding.text) == ("fail", "The checkup did not end within 0 s.")


def test_machines_that_need_a_long_lease_get_longer_for_a_checkup():
    assert [Checkup("1", None, False, lease_seconds).seconds for lease_seconds in (8, 45)] == [30, 135]


@pytest.mark.parametrize(
    ("version", "verdict"), [("2027.03.01", "ok"), ("2027.03.01.232701", "ok"), ("2026.12.12", "warn")]
)
def test_an_old_ytdlp_warns(version, verdict):
    assert judge_ytdlp(version, date(2027, 3, 15)).verdict == verdict
