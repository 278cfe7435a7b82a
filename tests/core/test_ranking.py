"""Choosing among candidates. The stories are made up."""

import pytest

from monitor.generator.brief import Brief, Candidate
from monitor.generator.forecast import load_forecast
from monitor.generator.rank import rank
from monitor.generator.risk import Risk
from monitor.generator.stitches import Stitches
from monitor.text.sentences import Sentence
from tests.support.stories import core, update

LEAD = "The harbour board has closed the old pier after engineers found cracks, and the mayor could resign on Friday."
PIER = Brief(
    "Harbour board to inspect old pier", "The harbour board will inspect the old pier on Monday morning.", LEAD
)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Harbour board closes old pier", set()),
        ("Harbour board closes pier", {"skips_modifier"}),
        ("Harbour board finds cracks", {"skips_verb"}),
        ("Mayor resigns on Friday", {"skips_qualifier"}),
        ("Harbour board closes old", {"ends_inside"}),
        ("Engineers close old pier", {"reverses"}),
        ("Harbour board closes ferry", {"apart"}),
    ],
)
def test_each_stitch_is_named(text, kinds):
    assert set(Stitches([Sentence(LEAD)]).kinds(Sentence(text))) == kinds


@pytest.mark.parametrize(
    "text", ["Mayor closes old pier", "Harbour board finds cracks", "Harbour board to inspect old"]
)
def test_a_falsehood_of_true_words_is_riskier_than_the_truth(text):
    assert Risk(PIER).of(Sentence(text)) > Risk(PIER).of(Sentence("Harbour board closes old pier"))


def test_the_forecast_drops_what_the_lead_lost_and_adds_what_took_its_place():
    kept, added = load_forecast().of(PIER)
    assert min(kept, key=kept.get) == "inspect"
    assert max(added, key=added.get) == "close"


def test_no_proposal_is_better_than_a_risky_one_however_likely():
    risky = Candidate("Mayor engineers inspect Friday harbour", "bart", -0.5)
    true = Candidate("Harbour board closes old pier", "bart", -4)
    assert rank(PIER, [risky, true], [risky, true]) == [true]
    assert rank(PIER, [risky], [risky]) == []


def test_a_verifiers_doubt_can_refuse_a_candidate():
    trusted, doubted = (Candidate("Harbour board closes old pier", "bart", -1, doubt=doubt) for doubt in (-3, 6))
    assert (rank(PIER, [trusted], [trusted]), rank(PIER, [doubted], [doubted])) == ([trusted], [])


def test_an_untitled_story_is_headlined_from_its_lead():
    brief = Brief("", "", f'{LEAD}\n"We are all very sad," a trader said.')
    quote, news = Candidate("'We are all very sad'", "bart", -2), Candidate("Harbour board closes old pier", "bart", -3)
    assert rank(brief, [quote, news], [quote, news])[0] == news


def test_only_a_story_with_a_new_lead_is_also_written_afresh():
    touched = Brief(PIER.headline.text, PIER.change.old_body, PIER.change.old_body.replace("Monday", "Tuesday"))
    emptied = Brief(PIER.headline.text, PIER.change.old_body, "")
    written = core("bart")[1].generators[0].write([PIER, touched, emptied])
    assert [sum(candidate.afresh for candidate in candidates) for candidates in written] == [1, 0, 0]


@pytest.mark.parametrize(
    ("headline", "old", "new", "wanted", "unwanted"),
    [
        (PIER.headline.text, PIER.change.old_body, LEAD, "clos", "inspect"),
        ("Trader accused of fraud at Orlby market", "A trader has been accused of fraud at Orlby market.", "A trader has been cleared of fraud at Orlby market.", "cleared", "accused"),
        ("Lifeboat searches for missing kayaker", "A lifeboat is searching for a kayaker missing off Ternby.", "A kayaker who went missing off Ternby has been found safe on an island.", "found", "searches"),
    ],
)  # fmt: skip
def test_the_proposal_tells_the_new_stage_of_the_story(headline, old, new, wanted, unwanted):
    proposed = update(headline, old, new, generator="auto").proposal.proposed_headline
    assert (wanted in proposed, unwanted in proposed) == (True, False), proposed
