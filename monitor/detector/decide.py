"""The detector's core: (state, event, now) → (state, decision, job). No I/O and no clock."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from monitor.detector.assess import Assessment
from monitor.detector.classifier import Classifier
from monitor.detector.noise import has_collapsed, is_notice, same_wording
from monitor.detector.state import ArticleState, OpenProposal
from monitor.detector.swaps import find_swaps
from monitor.messages import Arrival, Decision, Event, Evidence, Job, Outcome, Proposal, Revision, Verdict, digest
from monitor.text.diff import Change
from monitor.text.language import is_english
from monitor.text.sentences import Sentence, split_sentences

_DISMISSALS_KEPT = 50
_VERDICTS = {"accept": "accepted", "edit": "edited", "dismiss": "dismissed"}


@dataclass(frozen=True)
class Step:
    state: ArticleState
    decision: Decision | None = None
    """Always there for a revision, and for the tick that ends an embargo."""
    job: Job | None = None
    expired: bool = False
    """The runtime forgets the article, and starts every new one above this state's `sequence`."""


@dataclass(frozen=True)
class Detector:
    classifier: Classifier
    threshold: float
    quiet: timedelta = timedelta(days=30)

    def step(self, state: ArticleState, event: Event, now: datetime) -> Step:
        if isinstance(event, Arrival):
            return self._revise(state, event.revision, now)
        if isinstance(event, Verdict):
            return _apply_verdict(state, event, now)
        due = state.due_at(self.quiet)
        if due is None or now < due:
            return Step(state)
        if state.held and state.release_at:
            return self._revise(state.replace(held=None), state.held, now)
        state, job = _close(state, event.article_id, "resolved", "The story has gone quiet.", now)
        return Step(state, job=job, expired=True)

    def score(self, headline: str, old_body: str, new_body: str, source: str | None = None) -> float:
        """For one pair, outside any history."""
        return self._weigh(ArticleState(headline=headline, source=source), old_body, new_body).score

    def _revise(self, state: ArticleState, revision: Revision, now: datetime) -> Step:
        is_held = revision.is_held(now)
        # An unpublished version does not make a published one late: readers see the published one.
        if _is_older(revision, state) or (is_held and state.held and _is_older(revision, state.held)):
            return _decided(state, revision, now, "late", "A newer version has already been seen.")
        if _is_repeat(revision, state, is_held):
            return _decided(state, revision, now, "duplicate", "This revision has already been seen.")
        if is_held:
            reason = "The revision is a draft." if revision.status == "draft" else "The revision is under embargo."
            return _decided(state.replace(held=revision, touched_at=now), revision, now, "held", reason)

        before, state = state, _record(state, revision, now)
        if revision.status == "withdrawn":
            state, job = _close(state, revision.article_id, "withdrawn", "The story was withdrawn.", now)
            return _decided(state, revision, now, "withdrawn", "The story was withdrawn.", job)
        if is_notice(revision.body, state.body):
            return _decided(state, revision, now, "suspect", "The body is empty, or is a paywall or error page.")
        if has_collapsed(revision.body, state.body) and not state.was_cut:
            return _decided(state.replace(was_cut=True), revision, now, "suspect", "Most of the body has gone.")

        state = state.replace(headline=revision.headline or state.headline, body=revision.body, was_cut=False)
        if not state.headline:
            return _untitled(state, revision, now)
        if before.body is None:
            return _decided(state, revision, now, "first_seen", "There is no earlier version to compare with.")
        return self._compare(before, before.body, state, revision, now)

    def _compare(
        self, before: ArticleState, previous: str, state: ArticleState, revision: Revision, now: datetime
    ) -> Step:
        edited = not same_wording(previous, revision.body)
        retitled = not same_wording(before.headline, state.headline)
        baseline = before.baseline or previous
        unchanged = _decided(state, revision, now, "unchanged", "Only spacing, markup or a timestamp differs.")
        # Withdrawal closed the proposal, so a story that comes back is looked at again.
        if not (edited or retitled or before.withdrawn):
            return unchanged

        found = self._assess(
            state, [baseline, *[previous] * (edited and previous != baseline)], revision.body, retitled
        )
        if edited and self.threshold == 0 and found is None:
            found = self._weigh(state, previous, revision.body)
        score = found.score if found else None
        if found and found.score >= self.threshold and found.advice not in state.dismissed:
            # A fact that the first body lacked can be replaced too; the body that had it becomes the baseline.
            state = state.replace(baseline=baseline if before.open else found.change.old_body)
            fields = {"score": score, "reason": found.reason, "evidence": found.evidence}
            state, job = _open(state, revision, found.advice, found.change.old_body, now, bool(found.swaps), **fields)
            return _decided(state, revision, now, "stale", found.reason, job, score)
        if not (edited or retitled):
            return unchanged

        reason = "An editor changed the headline." if retitled else "The headline fits the story."
        if found and found.score >= self.threshold:
            reason = "An editor has dismissed this advice."
        elif found and not found.english:
            reason = found.reason
        state = state.replace(baseline=None if retitled or baseline == revision.body else baseline)
        state, closing = _close(state, revision.article_id, "resolved", reason, now)
        return _decided(state, revision, now, "retitled" if retitled else "fits", reason, closing, score)

    def _assess(self, state: ArticleState, earlier: list[str], body: str, retitled: bool) -> Assessment | None:
        """The most worrying comparison with the baseline and with the previous body; the baseline wins a tie."""
        if same_wording(earlier[0], body) and not retitled:
            return None  # the story is back to what the headline was written for
        found = [self._weigh(state, old, body) for old in earlier if not same_wording(old, body)]
        if retitled:
            # The editor has just read the story, so only a headline that still rests on the old text is questioned.
            found = [a for a in found if a.swaps or a.rests_on_old_text]

        def worry(assessment: Assessment) -> tuple[bool, ...]:
            is_stale = assessment.score >= self.threshold
            return is_stale and assessment.advice not in state.dismissed, bool(assessment.swaps), is_stale

        return max(found, key=worry, default=None)

    def _weigh(self, state: ArticleState, old: str, new: str) -> Assessment:
        headline, change = Sentence(state.headline), Change(old, new)
        swaps = find_swaps(headline, change)
        if not is_english(change.new):
            swaps = [swap for swap in swaps if swap.kind == "number"]
            return Assessment(headline, change, swaps, float(bool(swaps)), english=False)
        score = 1.0 if swaps else round(self.classifier.score(headline, change, state.source), 4)
        return Assessment(headline, change, swaps, score)


def _is_older(revision: Revision, other: ArticleState | Revision) -> bool:
    if revision.version is not None and other.version is not None:
        return revision.version < other.version
    return bool(revision.revised_at and other.revised_at and revision.revised_at < other.revised_at)


def _identity(revision: Revision, headline: str) -> str:
    order = revision.revised_at if revision.version is None else revision.version
    return digest(order, revision.headline or headline, revision.body, revision.status == "withdrawn")


def _is_repeat(revision: Revision, state: ArticleState, is_held: bool) -> bool:
    if is_held:
        return revision == state.held
    return _identity(revision, state.headline) == state.last_revision


def _record(state: ArticleState, revision: Revision, now: datetime) -> ArticleState:
    known = {
        name: value
        for name in ("version", "revised_at", "source", "section", "url")
        if (value := getattr(revision, name)) is not None
    }
    return state.replace(
        **known,
        last_revision=_identity(revision, state.headline),
        withdrawn=revision.status == "withdrawn",
        held=state.held if state.held and _is_older(revision, state.held) else None,
        touched_at=now,
    )


def _untitled(state: ArticleState, revision: Revision, now: datetime) -> Step:
    lead, reason = split_sentences(revision.body)[0], "The story has no headline."
    advice, job = digest("untitled", sorted(lead.stems)), None
    if advice not in state.dismissed:
        evidence = (Evidence(old="", new=lead.text[:700]),)
        state, job = _open(state, revision, advice, "", now, reason=reason, evidence=evidence)
    return _decided(state, revision, now, "untitled", reason, job)


def _apply_verdict(state: ArticleState, verdict: Verdict, now: datetime) -> Step:
    if state.open is None or state.open.proposal_id != verdict.proposal_id:
        return Step(state)  # the story moved on while the editor was deciding
    if verdict.action == "dismiss":
        # The headline's own value is only in the baseline, and is needed to see that fact change again.
        baseline = state.baseline if state.open.is_fact else None
        state = state.replace(baseline=baseline, dismissed=(*state.dismissed, state.open.advice)[-_DISMISSALS_KEPT:])
    reason = f"An editor {_VERDICTS[verdict.action]} the proposal."
    state, job = _close(state.replace(touched_at=now), verdict.article_id, "resolved", reason, now)
    return Step(state, job=job)


def _open(
    state: ArticleState,
    revision: Revision,
    advice: str,
    old_body: str,
    now: datetime,
    is_fact: bool = False,
    **fields: Any,
) -> tuple[ArticleState, Job]:
    """The same advice keeps its proposal, brought up to date; new advice supersedes it."""
    opened = state.open
    if opened is None or opened.advice != advice:
        proposal_id = digest(revision.article_id, state.sequence + 1, state.headline, revision.body)
        opened = OpenProposal(proposal_id=proposal_id, advice=advice, is_fact=is_fact)
    state = state.replace(open=opened, sequence=state.sequence + 1)
    proposal = _proposal(state, revision.article_id, opened, now, status="open", **fields)
    return state, Job(proposal=proposal, old_body=old_body, new_body=revision.body)


def _close(
    state: ArticleState, article_id: str, status: str, reason: str, now: datetime
) -> tuple[ArticleState, Job | None]:
    if (opened := state.open) is None:
        return state, None
    state = state.replace(open=None, sequence=state.sequence + 1)
    return state, Job(proposal=_proposal(state, article_id, opened, now, status=status, reason=reason))


def _proposal(state: ArticleState, article_id: str, opened: OpenProposal, now: datetime, **fields: Any) -> Proposal:
    return Proposal(
        proposal_id=opened.proposal_id,
        advice=opened.advice,
        sequence=state.sequence,
        article_id=article_id,
        version=state.version,
        current_headline=state.headline,
        source=state.source,
        section=state.section,
        url=state.url,
        created_at=now,
        **fields,
    )


def _decided(
    state: ArticleState,
    revision: Revision,
    now: datetime,
    outcome: Outcome,
    reason: str,
    job: Job | None = None,
    score: float | None = None,
) -> Step:
    decision = Decision(
        article_id=revision.article_id,
        version=revision.version,
        outcome=outcome,
        score=score,
        reason=reason,
        proposal=job.proposal if job else None,
        headline=state.headline or None,
        decided_at=now,
    )
    return Step(state, decision, job)
