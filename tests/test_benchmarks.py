"""The benchmark's row for a busy neighbour, at the size of a unit test."""

import json
import os

import pytest

from benchmarks import engines, report
from benchmarks.processes import busy_neighbour, confined_to
from monitor.settings import Settings
from tests.support.stories import mill


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this system has no affinity")
def test_the_neighbour_shares_our_cores_and_then_ends():
    allowed = os.sched_getaffinity(0)
    with confined_to(1), busy_neighbour() as neighbour:
        assert os.sched_getaffinity(neighbour) == os.sched_getaffinity(0) == {min(allowed)}
    assert os.sched_getaffinity(0) == allowed
    with pytest.raises(ProcessLookupError):
        os.sched_getaffinity(neighbour)


@pytest.mark.slow
def test_the_row_is_the_busy_rate_over_the_idle_one():
    lines = [json.dumps(revision).encode() for revision in (mill(1), mill(2, "Six"))]
    rates = engines.time_beside_neighbour(lines, Settings(detector="words", generator="substitution", threads=2))
    results = {"machine": "here", "neighbour": rates}
    (row,) = (line for line in str(report.table(results)).splitlines() if "beside a busy process" in line)
    assert f"{rates['busy'] / rates['idle']:.2f}" in row
    assert report.served(results) == {}
