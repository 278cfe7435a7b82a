"""Revisions out of order, and drafts beside an embargo."""

from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from monitor.detector.state import ArticleState
from monitor.intake.validate import parse_revision
from monitor.messages import Arrival, Flag, Tick, Verdict
from tests.support.stories import HEADLINE, NOW, body, core, decide, mill

SIX = HEADLINE.replace("Four", "Six")


class Story:
    """One article, stored and loaded again between events."""

    def __init__(self, *revisions):
        self.state, self.now, self.proposal = ArticleState(), NOW, None
        self.outcomes = [self.revise(revision).outcome for revision in revisions]

    def apply(self, event):
        step = core()[0].step(self.state, event, self.now)
        self.state, self.proposal = (
            ArticleState.decode(step.state.encode()),
            step.job.proposal if step.job else self.proposal,
        )
        return step

    def revise(self, fields):
        return self.apply(Arrival(revision=parse_revision(fields))).decision

    def judge(self, action):
        self.apply(Verdict(article_id="mill", proposal_id=self.proposal.proposal_id, action=action))

    def wait(self, **duration):
        self.now += timedelta(**duration)
        return self.apply(Tick(article_id="mill"))

    @property
    def advice(self):
        p = self.proposal
        return (p.current_headline, p.advice, p.kind, p.stale_words) if p and p.status == "open" else None


def test_the_late_first_version_brings_the_proposal():
    late = decide(mill(2, "Six"), mill(1))[1]
    assert (late.outcome, late.proposal.proposed_headline, late.proposal.version) == ("late", SIX, 2)


CHANGES = st.tuples(
    st.sampled_from(["Four", "Six", "Nine"]),
    st.sampled_from([{}, {}, {"headline": None}, {"headline": SIX}, {"status": "withdrawn"}]),
)


@given(st.lists(CHANGES, min_size=1, max_size=6), st.randoms(use_true_random=False))
def test_whatever_the_order_a_story_ends_with_the_same_open_proposal(changes, rng):
    versions = [mill(1), *(mill(number, toll, **fields) for number, (toll, fields) in enumerate(changes, start=2))]
    arrivals = [*versions, *rng.choices(versions, k=2)]
    rng.shuffle(arrivals)
    assert Story(*arrivals).advice == Story(*versions).advice


def test_a_long_history_keeps_the_version_that_the_headline_was_written_for():
    versions = [mill(1), *(mill(n, body=f"{body('Six')}\nIt is {n} degrees outside.") for n in range(2, 40))]
    story = Story(*versions[:30], *versions[31:], versions[30])
    assert (story.advice, len(story.state.history.versions)) == (Story(*versions).advice, 12)


def test_a_later_draft_leaves_an_embargoed_revision_waiting():
    embargoed = mill(2, "Six", embargoed_until=NOW + timedelta(hours=1))
    for pair in ((embargoed, mill(3, "Nine", status="draft")), (mill(3, "Nine", status="draft"), embargoed)):
        story = Story(mill(1), *pair)
        assert (story.outcomes, b"Nine" in story.state.encode()) == (["first_seen", "held", "held"], False)
        assert story.wait(hours=2).decision.outcome == "stale"


def test_accepted_advice_stays_away_until_it_is_overdue():
    story = Story(mill(1), mill(2, "Six"))
    story.judge("accept")
    assert story.revise(mill(3, body=body("Six") + "\nIt rained.")).proposal is None
    assert story.wait(minutes=9).job is None
    assert (story.wait(minutes=2).job.proposal.returned, story.proposal.status) == (True, "open")


def test_accepted_advice_that_is_published_is_fixed_and_does_not_return():
    story = Story(mill(1), mill(2, "Six"))
    story.judge("edit")
    assert story.revise(mill(3, "Six", headline=SIX)).proposal.fixed
    assert story.wait(hours=1).job is None


def test_a_dismissal_can_be_reopened():
    story = Story(mill(1), mill(2, "Six"))
    advice = story.advice
    story.judge("dismiss")
    story.apply(Flag(article_id="mill", proposal_id=story.proposal.proposal_id))
    assert (story.advice, story.proposal.returned, story.proposal.flagged_by) == (advice, True, None)


def test_a_flag_stays_open_until_the_headline_changes():
    story = Story(mill(1))
    story.apply(Flag(article_id="mill", editor="Night desk"))
    story.revise(mill(2, body=body() + "\nIt rained."))
    assert (story.proposal.status, story.proposal.flagged_by) == ("open", "Night desk")
    assert story.revise(mill(3, headline="Mill fire in Orlby")).proposal.fixed
