"""The generator's core: jobs → proposals. No I/O and no clock."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor import metrics
from monitor.generator.brief import Brief, Candidate, Generator
from monitor.generator.guard import Guard
from monitor.generator.house_style import in_house_style
from monitor.generator.rank import rank, similarity
from monitor.generator.seams import Seams
from monitor.generator.word_forms import mend_words
from monitor.logs import log, where
from monitor.messages import Job, Proposal
from monitor.text.sentences import Sentence

_ALTERNATIVES = 3
_SMALL_EDIT = 0.5


@dataclass(frozen=True)
class Proposer:
    generators: Sequence[Generator]
    model: str | None = None
    batch_size: int = 8
    max_length: int = 160
    device: str | None = None
    patience: float = 0
    """The seconds for which a runtime lets a batch fill."""

    def propose(self, jobs: Sequence[Job]) -> list[Proposal]:
        """One proposal for each job, in their order. A closing message passes through as it is."""
        proposals = [job.proposal for job in jobs]
        waiting = [index for index, job in enumerate(jobs) if job.proposal.status == "open"]
        for start in range(0, len(waiting), self.batch_size):
            batch = waiting[start : start + self.batch_size]
            metrics.BATCH_SIZE.observe(len(batch))
            with metrics.STAGE_SECONDS.labels("generator").time():
                for index, proposal in zip(batch, self._isolating([jobs[i] for i in batch]), strict=True):
                    proposals[index] = proposal
                    metrics.PROPOSALS.labels(proposal.generator or "none").inc()
        return proposals

    def _isolating(self, jobs: Sequence[Job]) -> list[Proposal]:
        """A batch that fails is halved, so it may yet fit in memory. A job that fails alone gets a fallback's text."""
        try:
            return self._write(jobs)
        except Exception as error:
            if len(jobs) > 1:
                return self._isolating(jobs[: len(jobs) // 2]) + self._isolating(jobs[len(jobs) // 2 :])
            metrics.GENERATOR_FAILURES.inc()
            log.error("generator failed", article_id=jobs[0].proposal.article_id, error=where(error))
            others = self.generators[1:]
            return replace(self, generators=others)._isolating(jobs) if others else [jobs[0].proposal]

    def _write(self, jobs: Sequence[Job]) -> list[Proposal]:
        briefs = [Brief(job.proposal.current_headline, job.old_body, job.new_body) for job in jobs]
        written = [generator.write(briefs) for generator in self.generators]
        return [
            self._choose(job.proposal, brief, [candidate for candidates in found for candidate in candidates])
            for job, brief, *found in zip(jobs, briefs, *written, strict=True)
        ]

    def _choose(self, proposal: Proposal, brief: Brief, candidates: list[Candidate]) -> Proposal:
        ranked = rank(brief, self.screen(brief, candidates), candidates)
        if not ranked:
            return proposal
        best, text = ranked[0], Sentence(ranked[0].text)
        is_small = similarity(brief.headline, text) >= _SMALL_EDIT and (best.exact or Seams(brief).doubt(text) < 1)
        return proposal.model_copy(
            update={
                "proposed_headline": best.text,
                "alternatives": tuple(candidate.text for candidate in ranked[1 : 1 + _ALTERNATIVES]),
                "edit": "small" if is_small else "rewrite",
                "generator": best.generator,
                "model": self.model if best.generator == "bart" else None,
            }
        )

    def screen(self, brief: Brief, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The safe candidates in house style, once each. A text is credited to the first generator that wrote it."""
        guard, safe = Guard(brief, self.max_length), dict[str, Candidate]()
        for candidate in candidates:
            text = mend_words(candidate.text, brief) if candidate.generator == "bart" else candidate.text
            text = in_house_style(text, brief.headline.text)
            key = Sentence(text).key
            if key in safe:
                safe[key] = replace(safe[key], exact=safe[key].exact or candidate.exact)
            elif reason := guard.refusal(text):
                metrics.GUARD_REFUSALS.labels(reason).inc()
            else:
                safe[key] = replace(candidate, text=text)
        return list(safe.values())
