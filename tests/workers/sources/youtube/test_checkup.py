from datetime import date

import pytest

from workers.sources.youtube.checkup import judge_ytdlp


@pytest.mark.parametrize(
    ("version", "verdict"), [("2027.03.01", "ok"), ("2027.03.01.232701", "ok"), ("2026.12.12", "warn")]
)
def test_an_old_ytdlp_warns(version, verdict):
    assert judge_ytdlp(version, date(2027, 3, 15)).verdict == verdict
