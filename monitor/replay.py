"""Run records through the core in memory, with no broker and no database."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from monitor.detector.decide import Detector, Step
from monitor.detector.isolation import step_or_letter
from monitor.detector.state import ArticleState
from monitor.generator.propose import Proposer
from monitor.intake.validate import Record, validate
from monitor.logs import log_decision
from monitor.messages import Arrival, DeadLetter, Decision, Job, Revision

_MOST_WAITING = 1000


def replay(
    records: Iterable[Record], detector: Detector, proposer: Proposer, clock: Callable[[], datetime]
) -> Iterator[Decision]:
    """One decision for each record, in input order, with its proposal's text. Decisions wait for a batch to fill."""
    return replay_revisions(((validate(record), record.position) for record in records), detector, proposer, clock)


def replay_revisions(
    revisions: Iterable[tuple[Revision | DeadLetter, str]],
    detector: Detector,
    proposer: Proposer,
    clock: Callable[[], datetime],
) -> Iterator[Decision]:
    """Each comes with its position."""
    states: dict[str, ArticleState] = {}
    waiting: list[tuple[Decision, Job | None]] = []
    jobs = 0
    for revision, position in revisions:
        now = clock()
        step: Step | DeadLetter
        if isinstance(revision, DeadLetter):
            step = revision
        else:
            state = states.get(revision.article_id) or ArticleState()
            step = step_or_letter(detector, state, Arrival(revision=revision), now, position)
        if isinstance(step, DeadLetter):
            waiting.append((step.decision(now), None))
        else:
            assert step.decision and step.decision.article_id
            log_decision(step.decision)
            states[step.decision.article_id] = step.state
            waiting.append((step.decision, step.job))
            jobs += step.job is not None and step.job.proposal.status == "open"
        if jobs in (0, proposer.batch_size) or len(waiting) >= _MOST_WAITING:
            yield from _with_text(waiting, proposer)
            waiting, jobs = [], 0
    yield from _with_text(waiting, proposer)


def _with_text(waiting: list[tuple[Decision, Job | None]], proposer: Proposer) -> Iterator[Decision]:
    proposals = iter(proposer.propose([job for _, job in waiting if job]))
    for decision, job in waiting:
        yield decision.model_copy(update={"proposal": next(proposals)}) if job else decision
