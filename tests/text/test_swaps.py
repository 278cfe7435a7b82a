"""Made-up stories in which a name or a number of the headline leaves the body."""

import pytest

from monitor.generator.base import StaleStory
from monitor.generator.baselines.rules import substitution


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("Norway", "Oslo"),
        ("Kenya", "Kenyan"),
        ("Israelis", "Israel"),
        ("US", "American"),
        ("U.S.", "United States"),
        ("OHB", "Orlby Harbour Board"),
        ("Jo Marr", "the Orlby councillor"),
    ],
)
def test_a_name_put_another_way_is_no_correction(name, other):
    old, new = (f"Talks on the ferry link were ended by {who} on Monday, officials said." for who in (name, other))
    assert StaleStory(f"Ferry talks ended by {name} this week", old, new).swaps == []


@pytest.mark.parametrize(
    ("name", "other"),
    [("Norway", "Sweden"), ("Julia Marr", "Julian Marr"), ("Jo Marr", "Jo van Dorl"), ("Austria", "Australia")],
)
def test_another_name_is_a_correction(name, other):
    old, new = (f"Talks on the ferry link were ended by {who} on Monday, officials said." for who in (name, other))
    assert [swap.kind for swap in StaleStory(f"Ferry talks ended by {name}", old, new).swaps] == ["name"]


@pytest.mark.parametrize(
    ("lead", "exact"),
    [
        ("Orlby Ferries has drawn £12m of orders for its first bond sale this week.", True),
        ("Orlby Ferries is set to raise £12m from its first bond sale this week.", False),
    ],
)
def test_a_sum_is_carried_over_for_sure_only_if_it_is_of_the_same_thing(lead, exact):
    old = "Orlby Ferries has drawn £30m of orders for its first bond sale this week."
    (candidate,) = substitution(StaleStory("Orlby Ferries bond orders top £30m", old, lead))
    assert candidate.exact is exact


def test_a_name_is_carried_over_with_its_particle():
    story = StaleStory(
        "Jo Marr wins Orlby seat", "Jo Marr has won the Orlby seat.", "Jo van Dorl has won the Orlby seat."
    )
    assert [candidate.text for candidate in substitution(story)] == ["Jo van Dorl wins Orlby seat"]
