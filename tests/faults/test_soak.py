"""A short slice of the soak."""

import sys

import pytest

from benchmarks.soak.party import play


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows which of `roadie up`'s children is which")
def test_a_short_party_full_of_faults_loses_and_leaks_nothing(processes):
    result = play(jobs=40, seed=1, on_round=print)
    print(result.log)
    assert {name: found for name, found in result.findings.items() if found} == {}
    assert result.endings.total() == 40
    assert result.endings["done"] > 20
