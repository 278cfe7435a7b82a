from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.detector.state import ArticleState
from monitor.errors import StorageError
from monitor.intake.validate import parse_revision
from monitor.messages import Arrival, Tick, Verdict
from tests.support.stories import HEADLINE, NOW, REST, body, core, decide, mill, outcomes, update

TOMORROW = (NOW + timedelta(days=1)).isoformat()


@pytest.mark.parametrize(
    ("second", "outcome"),
    [
        (mill(2, body=7), "rejected"),
        (mill(0, "Six"), "late"),
        (mill(1), "duplicate"),
        (mill(1, "Six"), "stale"),
        ({"article_id": "mill", "status": "withdrawn"}, "withdrawn"),
        (mill(2, "Six", status="draft"), "held"),
        (mill(2, "Six", embargoed_until=TOMORROW), "held"),
        (mill(2, body="Subscribe now to keep reading."), "suspect"),
        (mill(2, body="404 Not Found"), "suspect"),
        (mill(2, "Six", headline="Six injured in fire at Orlby flour mill"), "retitled"),
        (mill(2, "Six", headline="Orlby flour mill fire leaves four injured"), "stale"),
        (mill(2, "Six", headline=None), "stale"),
        (mill(2, body=body() + "\nA bus diversion is in place along Cooper Street."), "fits"),
        (mill(2, body=body(rest=REST.replace("three towns", "five towns"))), "fits"),
        (mill(2, "4"), "fits"),
    ],
)
def test_outcome_of_a_second_revision(second, outcome):
    assert outcomes(mill(1), second) == ["first_seen", outcome]


@pytest.mark.parametrize(
    "noisy",
    [
        body().replace(" ", "  ").replace("\n", "\r\n\r\n"),
        body().replace("'", "’"),
        body().replace("'", "’").encode().decode("cp1252"),
        "".join(f"<p>{line}</p>" for line in body().split("\n")).replace("flour", "<b>flour</b>"),
        body() + "\nUpdated 3 minutes ago",
        body().replace("flour mill", "flour\u00a0mi\u00adll"),
    ],
)
def test_noise_changes_nothing(noisy):
    assert outcomes(mill(1), mill(2, body=noisy))[1] == "unchanged"


@pytest.mark.parametrize(
    ("headline", "old", "new", "proposed"),
    [
        ("Pier repairs to cost £1.5m", "Repairs to the pier will cost £1.5m.", "Repairs to the pier will cost £15m.", "Pier repairs to cost £15m"),
        ("Lido to reopen on Friday", "The lido will reopen on Friday.", "The lido will reopen on Sunday.", "Lido to reopen on Sunday"),
        ("Fenwick to host regatta", "The regatta will be hosted by Fenwick this year.", "The regatta will be hosted by Marram this year.", "Marram to host regatta"),
        ("Lido will reopen this summer", "The lido will reopen this summer.", "The lido will not reopen this summer.", "Lido will not reopen this summer"),
        ("Bakery To Cut 40 Jobs", "The bakery is to cut 40 jobs.", "The bakery is to cut 65 jobs.", "Bakery To Cut 65 Jobs"),
    ],
)  # fmt: skip
def test_a_replaced_fact_is_stale_at_any_threshold(headline, old, new, proposed):
    decision = update(headline, old, new, threshold=1)
    assert (decision.outcome, decision.proposal.proposed_headline) == ("stale", proposed)
    assert (decision.proposal.evidence[0].old, decision.proposal.evidence[0].new) == (old, new)


@pytest.mark.parametrize(
    ("lead", "outcome"),
    [
        ("Drivers will strike on Monday in a dispute over rotas, their union has confirmed.", "fits"),
        ("Drivers will strike on Monday in a dispute over rotas and rest days, their union has said.", "fits"),
        ("Drivers have called off Monday's strike over rotas after a new offer, their union has said.", "stale"),
    ],
)
def test_a_polished_lead_is_no_news_and_a_turn_of_events_is(lead, outcome):
    old = "Drivers will strike on Monday in a dispute over rotas, their union has said."
    assert update("Drivers to strike on Monday over rotas", f"{old}\n{REST}", f"{lead}\n{REST}").outcome == outcome


def test_a_corrected_typo_is_no_news():
    assert update(HEADLINE, body().replace("injured", "injred"), body()).outcome == "fits"


def test_a_fact_deep_in_the_story_counts():
    old = f"{REST}\n{REST.replace('the', 'a')}\nIn all, four people were injured in the fire at the mill."
    assert update(HEADLINE, old, old.replace("four people", "nine people")).outcome == "stale"


def test_a_proposal_is_closed_under_its_own_id_with_a_higher_sequence():
    _, opened, closed = (d.proposal for d in decide(mill(1), mill(2, "Six"), mill(3)))
    assert (opened.status, closed.status) == ("open", "resolved")
    assert (closed.proposal_id, closed.sequence) == (opened.proposal_id, opened.sequence + 1)


def test_an_unrelated_edit_keeps_the_same_advice_open():
    first, second = (
        d.proposal for d in decide(mill(1), mill(2, "Six"), mill(3, body=body("Six") + "\nIt rained."))[1:]
    )
    assert (second.status, second.proposal_id, second.advice) == ("open", first.proposal_id, first.advice)


def test_a_short_body_is_believed_the_second_time():
    short = "Four people were injured in the mill fire."
    assert outcomes(mill(1), mill(2, body=short), mill(3, body=short))[1:] in (
        ["suspect", "fits"],
        ["suspect", "stale"],
    )


def test_at_threshold_zero_every_change_is_stale():
    assert outcomes(mill(1), mill(2, body=body() + "\nIt rained."), threshold=0)[1] == "stale"


def test_other_languages_get_only_the_number_check():
    old = "Bei einem Brand in der Mühle sind 4 Menschen verletzt worden, teilte die Feuerwehr am Morgen mit."
    decision = update("Brand in Mühle: 4 Menschen verletzt", old, old.replace("4", "6"))
    assert decision.proposal.proposed_headline == "Brand in Mühle: 6 Menschen verletzt"
    assert "not English" in decision.reason


class Story:
    def __init__(self, *revisions):
        self.state = ArticleState()
        for fields in revisions:
            self.last = self.revise(fields)

    def revise(self, fields):
        return self.step(Arrival(revision=parse_revision(fields)))

    def step(self, event, now=NOW):
        step = core()[0].step(self.state, event, now)
        self.state = ArticleState.decode(step.state.encode())
        return step


def test_a_held_revision_says_nothing_until_its_embargo_ends():
    story = Story(mill(1), mill(2, "Eleven", embargoed_until=TOMORROW))
    assert "Eleven" not in story.last.decision.model_dump_json()
    assert story.step(Tick(article_id="mill"), NOW + timedelta(hours=23)).decision is None
    assert story.step(Tick(article_id="mill"), NOW + timedelta(hours=25)).decision.outcome == "stale"


def test_dismissed_advice_stays_away_until_the_facts_change():
    story = Story(mill(1), mill(2, "Six"))
    closed = story.step(Verdict(article_id="mill", proposal_id=story.last.job.proposal.proposal_id, action="dismiss"))
    assert closed.job.proposal.status == "resolved"
    assert story.revise(mill(3, body=body("Six") + "\nIt rained.")).decision.outcome == "fits"
    assert story.revise(mill(4, "Nine")).decision.outcome == "stale"


def test_a_quiet_story_expires_and_its_proposal_closes():
    step = Story(mill(1), mill(2, "Six")).step(Tick(article_id="mill"), NOW + timedelta(days=31))
    assert (step.expired, step.job.proposal.status) == (True, "resolved")


def test_state_from_a_newer_release_is_refused():
    with pytest.raises(StorageError, match="newer release"):
        ArticleState.decode(b'{"format": 99}')


@given(st.lists(st.integers(0, 5), max_size=16))
def test_repeats_and_late_arrivals_never_put_an_older_text_back(order):
    history = [mill(number, toll) for number, toll in enumerate(("Four", "Six", "Six", "Four", "Nine", "Ten"))]
    rising = [n for index, n in enumerate(order) if n > max(order[:index], default=-1)]
    noisy, clean = Story(*(history[n] for n in order)), Story(*(history[n] for n in rising))
    assert (noisy.state.version, noisy.state.body) == (clean.state.version, clean.state.body)
    found = outcomes(*(history[n] for n in order))
    assert sum(outcome in ("late", "duplicate") for outcome in found) == len(order) - len(rising)
