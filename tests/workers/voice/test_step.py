"""What a voice worker checks before it works."""

from types import SimpleNamespace

import pytest

from roadie.letsdj.announcement import ANNOUNCED
from roadie.model import purposes
from roadie.model.failures import Cause, Failure
from roadie.model.purposes import Pool
from roadie.model.tracks import Track
from roadie.model.voices import Picture, Voice
from roadie.monitoring.checks import Topic
from roadie.monitoring.workers import Worker
from sandbox.cluster import wait_until
from sandbox.lrclib import Lrclib
from workers.voice import lyrics, step

RECORDING = Track("recording__", "Gravel Choir [Original, with vocals]", "Tobias Wrenfield feat. Moth", 240)


def test_a_song_that_would_outlast_its_time_limit_is_refused_before_any_work(services, monkeypatch):
    monkeypatch.setattr(step, "_TRIAL", step._Trial(model="a model", seconds_per_second=3))
    ANNOUNCED.write(services.redis, {"limits": {"fetchTimeoutSeconds": 600}})
    attempt = SimpleNamespace(services=services, purpose=purposes.FETCH, leave_to_others=lambda: None)
    attempt.despite_outages = lambda call: call()
    with pytest.raises(Failure, match="would need 12 minutes to remove this voice, and its limit is 10 minutes"):
        step.take_step(Voice.OFF, Picture.HAS_WORDS, attempt, RECORDING, None, None)


def test_lrclib_is_left_alone_when_it_asks_and_a_late_answer_is_kept(services):
    with Lrclib(240) as lrclib:
        lrclib.mood = "limiting"
        for _ in range(2):
            with pytest.raises(Failure) as raised:
                lyrics.look_up(services.redis, lrclib.url, RECORDING)
        assert (raised.value.cause, len(lrclib.requests)) == (Cause.LYRICS_SILENT, 1)

        services.redis.flushall()
        lrclib.mood = "slow"
        with pytest.raises(Failure):
            lyrics.look_up(services.redis, lrclib.url, RECORDING, patience=0.05)
        wait_until(lambda: services.redis.keys("roadie:cache:lyrics:*"), "the late answer")
        [fitting] = [
            it for it in lyrics.look_up(services.redis, lrclib.url, RECORDING) if it.lasts_as_long_as(RECORDING)
        ]
        assert (fitting.lines[0].text[:6], len(lrclib.requests)) == ("Stones", 2)
    assert lyrics.look_up(services.redis, "", RECORDING) == []


def test_a_voice_worker_is_missed_only_if_it_died(services):
    def warnings():
        return [it.text for it in services.checks.troubles(Topic.WORKERS)]

    workers = [Worker(pool, "host", pool, 1, "1") for pool in Pool]
    for worker in workers:
        services.workers.check_in(worker)
    services.redis.hdel("roadie:check-ins", "voice voice")
    assert warnings() == ["No voice worker is running."]
    services.workers.check_out(workers[-1])
    assert warnings() == []
