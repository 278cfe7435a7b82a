"""`make chaos` at a small size, and its checks."""

import asyncio
import json

import pytest

from scripts import chaos
from scripts.chaos_checks import MUST_BE_ZERO, check_verdicts, compare
from scripts.local_kafka import why_not
from tests.support.processes import unavailable
from tests.support.stories import decide, mill


@pytest.mark.slow
def test_a_short_run_of_every_fault(tmp_path):
    if reason := why_not():
        unavailable(reason)
    counts = asyncio.run(chaos.run(600, len(chaos.FAULTS), 1, "substitution", tmp_path))
    assert {name: counts[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert min(counts[name] for name in ("proposals", "verdicts", "alerts", "embargoes ended")) > 0


def test_the_fault_tests_check_of_verdicts_can_fail():
    accepted, dismissed = ({"proposal_id": "a", "action": action} for action in ("accept", "dismiss"))
    assert +check_verdicts([("a", "accept")], [accepted, accepted], [accepted]) == {"verdicts": 1}
    assert check_verdicts([("a", "accept")], [accepted], [])["verdicts lost"] == 1
    assert check_verdicts([("a", "accept")], [accepted], [accepted, dismissed])["verdicts in conflict"] == 1


def test_the_fault_tests_own_check_can_fail():
    expected = {str(n): json.loads(d.encode()) for n, d in enumerate(decide(mill(1), mill(2, "Six"), mill(3, "Nine")))}
    first, second = (expected[position]["proposal"] for position in "12")

    def faults(decisions, proposals):
        return {
            name for name, count in compare(expected, decisions, proposals).items() if count and name in MUST_BE_ZERO
        }

    everything = list(expected.items())
    assert faults(everything, [second, first, second]) == faults(everything, [second]) == set()
    assert faults(everything[1:], [first]) == {"decisions lost", "proposals lost", "articles that end wrong"}
    assert faults([*everything, ("0", expected["1"])], [first | {"proposal_id": "x"}, second]) == {
        "decisions wrong",
        "proposals wrong",
    }
