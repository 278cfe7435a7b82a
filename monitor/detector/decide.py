"""The detector's core: (state, event, now) → (state, decision, job). No I/O and no clock."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from monitor.detector.assessment import Assessment
from monitor.detector.noise import has_collapsed, is_notice, same_wording
from monitor.detector.state import ArticleState, OpenProposal
from monitor.detector.titles import TitleJudge, dismissal_mark
from monitor.errors import ModelError
from monitor.messages import (
    QUOTING,
    Arrival,
    Decision,
    Event,
    Evidence,
    Job,
    Outcome,
    Proposal,
    Revision,
    Verdict,
    digest,
    title_label,
)
from monitor.text.sentences import split_sentences

_DISMISSALS_KEPT = 100
_VERDICTS = {"accept": "accepted", "edit": "edited", "dismiss": "dismissed"}


@dataclass(frozen=True)
class Step:
    """The state after one event, and what that event produced."""

    state: ArticleState
    decision: Decision | None = None
    """Always there for a revision, and for the tick that ends an embargo."""
    job: Job | None = None
    expired: bool = False
    """The runtime forgets the article, and starts every new one above this state's `sequence`."""


@dataclass(frozen=True)
class Detector:
    """Decides what each event means for its article."""

    judge: TitleJudge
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

    def for_audit(self) -> Detector:
        """One that judges a story with no earlier version, whatever `check_new_headlines` says."""
        if not (calibration := self.judge.assessor.calibration):
            raise ModelError("only the reader can judge a story with no earlier version; set detector to `reader`")
        if self.judge.strict_threshold is not None:
            return self
        return replace(self, judge=replace(self.judge, strict_threshold=calibration.strict_threshold))

    def _revise(self, state: ArticleState, revision: Revision, now: datetime) -> Step:
        is_held = revision.is_held(now)
        # An unpublished version does not make a published one late: readers see the published one.
        if is_older(revision, state) or (is_held and state.held and is_older(revision, state.held)):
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

        titles = state.titles if revision.titles is None else revision.titles
        state = state.replace(
            headline=revision.headline or state.headline, titles=titles or None, body=revision.body, was_cut=False
        )
        if not state.headline:
            return _untitled(state, revision, now)
        return self._judge(before, state, revision, now)

    def _judge(self, before: ArticleState, state: ArticleState, revision: Revision, now: datetime) -> Step:
        edited = before.body is None or not same_wording(before.body, revision.body)
        retitled = not _same_titles(before.all_titles, state.all_titles)
        unchanged = "Only spacing, markup or a timestamp differs."
        # Withdrawal closed the proposal, so a story that comes back is looked at again.
        if not (edited or retitled or before.withdrawn):
            return _decided(state, revision, now, "unchanged", unchanged)

        found = self.judge.judge(before, state)
        stale = [assessment for assessment in found if self.judge.is_stale(assessment)]
        contradicted = (a.title for a in stale if a.old_body is None or a.title in before.contradicted)
        state = state.replace(contradicted=tuple(contradicted))
        baseline, score = before.baseline or before.body, found[0].score if found else None
        if undismissed := [assessment for assessment in stale if assessment.advice not in state.dismissed]:
            worst = max(undismissed, key=lambda assessment: assessment.kind == "wrong")
            # A fact that the first body lacked can be replaced too; the body that had it becomes the baseline.
            state = _with_baseline(before, state, baseline if before.open else worst.old_body, stale)
            return _stale(state, revision, now, worst, undismissed)
        if before.body is None:
            return _decided(
                state, revision, now, "first_seen", "There is no earlier version to compare with.", None, score
            )
        if not (edited or retitled):
            return _decided(state, revision, now, "unchanged", unchanged)

        new_headline = not same_wording(before.headline, state.headline)
        reason = "The headline fits the story."
        if stale:
            reason = "An editor has dismissed this advice."
        elif found and not found[0].english:
            reason = found[0].reason
        elif retitled:
            reason = f"An editor changed {'the headline' if new_headline else 'a title'}."
        state = _with_baseline(before, state, None if new_headline or baseline == revision.body else baseline, stale)
        state, closing = _close(state, revision.article_id, "resolved", reason, now)
        return _decided(state, revision, now, "retitled" if retitled else "fits", reason, closing, score)


def _with_baseline(
    before: ArticleState, state: ArticleState, baseline: str | None, stale: list[Assessment]
) -> ArticleState:
    """The story keeps one baseline, so a title that has been mended since is compared with the previous body."""
    new = {name for name, text in state.all_titles.items() if not same_wording(before.all_titles.get(name, ""), text)}
    names = (new - {assessment.title for assessment in stale}) | (
        set(before.set_after_baseline) if before.baseline else set()
    )
    return state.replace(baseline=baseline, set_after_baseline=tuple(sorted(names)) if baseline else ())


def _same_titles(old: dict[str, str], new: dict[str, str]) -> bool:
    return old.keys() == new.keys() and all(same_wording(old[name], new[name]) for name in old)


def _stale(state: ArticleState, revision: Revision, now: datetime, worst: Assessment, stale: list[Assessment]) -> Step:
    """A story has one proposal, for its worst title. The others get theirs as that one is mended."""
    others = ", ".join(f"the {title_label(other.title)}" for other in stale if other is not worst)
    reason = worst.reason.replace(QUOTING, f" Also stale: {others}.{QUOTING}", 1) if others else worst.reason
    opened = OpenProposal(
        proposal_id="", advice=worst.advice, title=worst.title, is_fact=bool(worst.swaps), has_others=bool(others)
    )
    fields = {"score": worst.score, "reason": reason, "evidence": worst.evidence, "kind": worst.kind}
    fields |= {"stale_words": worst.stale_words, "stale_titles": tuple(assessment.title for assessment in stale)}
    state, job = _open(state, revision, opened, worst.old_body or "", now, **fields)
    return _decided(state, revision, now, "stale", reason, job, worst.score)


def is_older(revision: Revision, other: ArticleState | Revision) -> bool:
    if revision.version is not None and other.version is not None:
        return revision.version < other.version
    return bool(revision.revised_at and other.revised_at and revision.revised_at < other.revised_at)


def _identity(revision: Revision, headline: str) -> str:
    order = revision.revised_at if revision.version is None else revision.version
    titles = [sorted(revision.titles.items())] if revision.titles is not None else []
    return digest(order, revision.headline or headline, revision.body, revision.status == "withdrawn", *titles)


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
        held=state.held if state.held and is_older(revision, state.held) else None,
        touched_at=now,
    )


def _untitled(state: ArticleState, revision: Revision, now: datetime) -> Step:
    lead, reason = split_sentences(revision.body)[0], "The story has no headline."
    advice, job = digest("untitled", sorted(lead.stems)), None
    if advice not in state.dismissed:
        evidence = (Evidence(old="", new=lead.text[:700]),)
        state, job = _open(
            state, revision, OpenProposal(proposal_id="", advice=advice), "", now, reason=reason, evidence=evidence
        )
    return _decided(state, revision, now, "untitled", reason, job)


def _apply_verdict(state: ArticleState, verdict: Verdict, now: datetime) -> Step:
    if state.open is None or state.open.proposal_id != verdict.proposal_id:
        return Step(state)  # the story moved on while the editor was deciding
    if verdict.action == "dismiss":
        # The headline's own value is only in the baseline, and is needed to see that fact change again.
        baseline = state.baseline if state.open.is_fact or state.open.has_others else None
        dismissed = (*state.dismissed, state.open.advice, dismissal_mark(state.all_titles.get(state.open.title, "")))
        state = state.replace(baseline=baseline, dismissed=dismissed[-_DISMISSALS_KEPT:])
    reason = f"An editor {_VERDICTS[verdict.action]} the proposal."
    state, job = _close(state.replace(touched_at=now), verdict.article_id, "resolved", reason, now)
    return Step(state, job=job)


def _open(
    state: ArticleState, revision: Revision, wanted: OpenProposal, old_body: str, now: datetime, **fields: Any
) -> tuple[ArticleState, Job]:
    """The same advice keeps its proposal, brought up to date; new advice supersedes it, and is given its id here."""
    opened = state.open
    if opened is None or opened.advice != wanted.advice:
        proposal_id = digest(revision.article_id, state.sequence + 1, state.headline, revision.body)
        opened = wanted.model_copy(update={"proposal_id": proposal_id})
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
        title=opened.title,
        current_headline=state.all_titles.get(opened.title, ""),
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
        kind=job.proposal.kind if job else None,
        stale_words=job.proposal.stale_words if job else (),
        score=score,
        reason=reason,
        proposal=job.proposal if job else None,
        headline=state.headline or None,
        decided_at=now,
    )
    return Step(state, decision, job)
