"""Checking and choosing among candidates, with the real reader and ranking. The stories are made up."""

import re
from dataclasses import replace

import pytest

from monitor.generator.base import Candidate, StaleStory
from monitor.messages import Job
from tests.support.stories import core, update

HEADLINE = "Harbour board to inspect old pier"
OLD = "The harbour board will inspect the old pier on Monday morning."
LEAD = "The harbour board has closed the old pier after engineers found cracks, and the mayor could resign on Friday."


class Scripted:
    """Writes, for each headline that it is given, the texts that the test chose."""

    def __init__(self, texts):
        self.texts = texts

    def write(self, stories):
        texts = (self.texts.get(story.headline.text, ()) for story in stories)
        return [[Candidate(text, "bart", -1.0 - n) for n, text in enumerate(found)] for found in texts]


def proposed(texts, headline=HEADLINE, old=OLD, new=LEAD, **settings):
    opened = update(headline, old, new, generator="copy", detector="reader").proposal
    proposer = replace(core("bart", detector="reader")[1], generators=[Scripted(texts)], **settings)
    (proposal,) = proposer.propose([Job(proposal=opened, old_body=old, new_body=new)])
    return [text for text in (proposal.proposed_headline, *proposal.alternatives) if text]


@pytest.mark.parametrize(
    "bad", ["Harbour board to inspect pier", "Mayor closes old pier", "Harbour board opens old pier"]
)
def test_a_stale_or_false_candidate_is_not_proposed_however_likely(bad):
    assert proposed({HEADLINE: [bad, "Harbour board closes old pier"]}) == ["Harbour board closes old pier"]
    assert proposed({HEADLINE: [bad]}) == []


def test_a_verb_that_agrees_with_its_subject_beats_a_likelier_one_that_does_not():
    headline, old = "Harbour board to close old pier", "The harbour board will close the old pier on Monday."
    texts = ["Harbour board close old pier", "Harbour board closes old pier"]
    assert proposed({headline: texts}, headline, old)[0] == texts[1]


def test_alternatives_differ_in_substance():
    texts = ["Harbour board closes old pier", "Harbour board closes the old pier"]
    assert proposed({HEADLINE: texts}, checks_all=True) == texts[:1]


def test_checking_stops_at_the_first_good_candidate_unless_all_are_asked_for():
    texts = ["Harbour board closes old pier", "Harbour board has closed pier"]
    assert proposed({HEADLINE: texts}) == texts[:1]
    assert proposed({HEADLINE: texts}, checks_all=True) == texts


def test_a_candidate_that_keeps_a_stale_clause_is_mended_once_more():
    headline, half = "Rovers lose as United go top", "Rovers win as United go top"
    old = "Rovers lost on Saturday as United went top of the league."
    new = "Rovers won on Saturday as United dropped to the bottom of the league."
    whole = "Rovers win as United drop to bottom"
    assert proposed({headline: [half], half: [whole]}, headline, old, new) == [whole]


def test_an_untitled_story_is_headlined_from_its_lead_and_not_from_a_promotion():
    story = StaleStory("", "", f'Sign up for our boating newsletter.\n{LEAD}\n"We are all very sad," a trader said.')
    quote, news = Candidate("'We are all very sad'", "bart", -2), Candidate("Harbour board closes old pier", "bart", -3)
    assert core("bart")[1].ranking.publishable(story, [quote, news])[0] == news
    assert story.change.new[0].text == LEAD


@pytest.mark.parametrize("detector", ["reader", "words"])
@pytest.mark.parametrize(
    ("headline", "old", "new", "wanted", "unwanted"),
    [
        (HEADLINE, OLD, LEAD, "clos", "inspect"),
        ("Trader accused of fraud at Orlby market", "A trader has been accused of fraud at Orlby market.", "A trader has been cleared of fraud at Orlby market.", "cleared", "accused"),
        ("Skipper gets six-month ban", "A skipper has been banned for six months.", "A skipper has been banned for two years.", "two.year", "month"),
        ("Lifeboat searches for missing kayaker", "A lifeboat is searching for a kayaker missing off Ternby.", "A kayaker who went missing off Ternby has been found safe on an island.", "safe|found|finds", "searches"),
    ],
)  # fmt: skip
def test_the_proposal_tells_the_new_stage_of_the_story(headline, old, new, wanted, unwanted, detector):
    text = update(headline, old, new, generator="auto", detector=detector).proposal.proposed_headline
    assert unwanted not in text
    assert re.search(wanted, text)
