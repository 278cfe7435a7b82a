"""The generator's core: jobs → proposals. It has no I/O and no clock, except in the language model's client."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from monitor.generator.base import Candidate, Generator, StaleStory
from monitor.generator.guard import Guard
from monitor.generator.house_style import in_house_style
from monitor.generator.llm.client import LlmClient
from monitor.generator.llm.opinion import Opinion, has_stray_name, second_opinions
from monitor.generator.rank import Ranking, similarity
from monitor.infra import metrics
from monitor.infra.logs import log, where
from monitor.messages import Job, Proposal
from monitor.reader.reading import Reader
from monitor.settings import Style
from monitor.text.language import is_english
from monitor.text.sentences import Sentence

_ALTERNATIVES, _MOST_CHECKED = 3, 5
_SMALL_EDIT = 0.5
_WORTH_READING = 0.8
"""After the first, a candidate is read only if its chance is already this share of the ranking's threshold."""
_CPU_BATCH = 2
_DOUBTED, _PLAINLY_WRONG = 0.5, 0.9


@dataclass(frozen=True)
class Proposer:
    """Has the generators write, checks and ranks their candidates, and fills in the proposal."""

    generators: Sequence[Generator]
    model: str | None = None
    batch_size: int = 8
    max_length: int = 160
    device: str | None = None
    max_wait_seconds: float = 0
    """The seconds for which a runtime lets a batch fill."""
    reader: Reader | None = None
    ranking: Ranking | None = None
    """It was fitted to BART's candidates. Without it they stay in their generators' order."""
    llm: LlmClient | None = None
    styles: Mapping[str, Style] = field(default_factory=dict)
    """By brand."""
    checks_all: bool = False
    """Whether to go on reading candidates, for the sake of alternatives, once one is fit to publish."""

    @property
    def live_batch_size(self) -> int:
        """Breaking news waits for the batch that is being written, and a CPU gains little from a large one."""
        size = min(self.batch_size, _CPU_BATCH) if self.device == "cpu" else self.batch_size
        return self.llm.settings.parallel if self.llm else size

    def propose(self, jobs: Sequence[Job]) -> list[Proposal]:
        """One proposal for each job, in their order. A closing message passes through as it is."""
        opinions = second_opinions(jobs, self.llm)
        jobs, mends = [opinion.job for opinion in opinions], list(map(self._safe_mend, opinions))
        proposals = [job.proposal for job in jobs]
        waiting = [i for i, job in enumerate(jobs) if job.proposal.status == "open" and not _is_enough(mends[i], job)]
        for start in range(0, len(waiting), self.batch_size):
            batch = waiting[start : start + self.batch_size]
            metrics.BATCH_SIZE.observe(len(batch))
            with metrics.STAGE_SECONDS.labels("generator").time():
                for index, proposal in zip(batch, self._isolating([jobs[i] for i in batch]), strict=True):
                    proposals[index] = proposal
        for index, (proposal, mend) in enumerate(zip(proposals, mends, strict=True)):
            if mend and not proposal.proposed_headline:
                proposals[index] = proposal = self._filled(proposal, self._story(jobs[index]), [mend])
            if proposal.status == "open":
                metrics.PROPOSALS.labels(proposal.generator or "none").inc()
        return proposals

    def _safe_mend(self, opinion: Opinion) -> Candidate | None:
        """The language model's own, if the guard passes it and the checker does not find it plainly wrong."""
        if not opinion.mend or not self.llm:
            return None
        story = self._story(opinion.job)
        mend = next(iter(self.guarded(story, [Candidate(opinion.mend, "llm")], before_reader=True)), None)
        if mend and has_stray_name(opinion.mend, story):
            metrics.GUARD_REFUSALS.labels("name").inc()
            return None
        if mend and self.reader and is_english(story.change.new):
            mend = replace(mend, reading=self.reader.read(story.excerpt.proposing(mend.text)))
        return None if mend and mend.reading and mend.reading.wrong >= _PLAINLY_WRONG else mend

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
        stories = [self._story(job) for job in jobs]
        return [
            self._choose(job.proposal, story, candidates)
            for job, story, candidates in zip(jobs, stories, self.candidates(stories), strict=True)
        ]

    def candidates(self, stories: Sequence[StaleStory]) -> list[list[Candidate]]:
        """For each, those that pass the guard, with the checker's reading of the most promising."""
        found = [self._checked(b, written) for b, written in zip(stories, self._written(stories), strict=True)]
        retries = {}
        for index, checked in enumerate(found):
            if stories[index].headline.text and checked and not any(map(is_accepted, checked)):
                best = checked[0]
                if best.generator == "bart" and best.reading and best.reading.wrong > best.reading.behind:
                    retries[index] = best, stories[index].again(best.text, best.reading.stale_words)
        written = self._written([story for _, story in retries.values()]) if retries else []
        for (index, (first, _)), more in zip(retries.items(), written, strict=True):
            chained = [replace(c, log_prob=c.log_prob + (first.log_prob or 0)) for c in more if c.log_prob is not None]
            known = {candidate.text for candidate in found[index]}
            found[index] += [c for c in self._checked(stories[index], chained) if c.text not in known]
        return found

    def _written(self, stories: Sequence[StaleStory]) -> list[list[Candidate]]:
        written = [generator.write(stories) for generator in self.generators]
        return [[candidate for found in written for candidate in found[index]] for index in range(len(stories))]

    def unchecked(self, story: StaleStory) -> list[Candidate]:
        """Those that a reader would be given first."""
        return self._promising(story, self._written([story])[0])

    def _checked(self, story: StaleStory, written: Sequence[Candidate]) -> list[Candidate]:
        if not self.reader or not is_english(story.change.new):
            return self.guarded(story, written)
        ranking = self.ranking if story.headline.text and _is_barts(written) and not self.checks_all else None
        checked: list[Candidate] = []
        for candidate in self._promising(story, written):
            if candidate.exact and story.swaps and all(swap.keeps_its_digits for swap in story.swaps):
                return [candidate]  # the reader can hardly tell one currency or sign from another
            if ranking and checked and ranking.chance(story, candidate) < _WORTH_READING * ranking.threshold:
                break
            checked.append(replace(candidate, reading=self.reader.read(story.excerpt.proposing(candidate.text))))
            if ranking and is_accepted(checked[-1]) and ranking.publishable(story, checked[-1:]):
                break
        return checked

    def _promising(self, story: StaleStory, written: Sequence[Candidate]) -> list[Candidate]:
        safe = self.guarded(story, written, before_reader=True)
        if self.ranking and _is_barts(written):
            return self.ranking.in_order(story, safe)[:_MOST_CHECKED]
        return sorted(safe, key=lambda candidate: not candidate.exact)[:_MOST_CHECKED]

    def _choose(self, proposal: Proposal, story: StaleStory, candidates: list[Candidate]) -> Proposal:
        accepted = list(filter(is_accepted, candidates))
        metrics.GUARD_REFUSALS.labels("reader").inc(len(candidates) - len(accepted))
        ranked = self.ranking.publishable(story, accepted) if self.ranking and _is_barts(candidates) else accepted
        distinct: dict[frozenset[str], Candidate] = {}
        for candidate in ranked:
            distinct.setdefault(Sentence(candidate.text).terms, candidate)
        return self._filled(proposal, story, list(distinct.values())) if distinct else proposal

    def _filled(self, proposal: Proposal, story: StaleStory, candidates: Sequence[Candidate]) -> Proposal:
        best, headline = candidates[0], story.headline
        text, *others = dict.fromkeys(story.in_style(candidate.text) for candidate in candidates)
        models = {"bart": self.model, "llm": self.llm and self.llm.settings.model}
        return proposal.model_copy(
            update={
                "proposed_headline": text,
                "alternatives": tuple(others[:_ALTERNATIVES]),
                "edit": "small" if similarity(headline, Sentence(best.text)) >= _SMALL_EDIT else "rewrite",
                "generator": best.generator,
                "model": models.get(best.generator),
            }
        )

    def guarded(
        self, story: StaleStory, candidates: Sequence[Candidate], *, before_reader: bool = False
    ) -> list[Candidate]:
        """The safe candidates in house style, once each. A text is credited to the first generator that wrote it."""
        guard, safe = Guard(story, self.max_length, before_reader=before_reader), dict[str, Candidate]()
        for candidate in candidates:
            is_styled = candidate.generator != "llm" or is_english(story.change.new)
            text = in_house_style(candidate.text, story.headline.text) if is_styled else candidate.text
            key = Sentence(text).key
            if key in safe:
                safe[key] = replace(safe[key], exact=safe[key].exact or candidate.exact)
            elif reason := guard.refusal(text, candidate.text):
                metrics.GUARD_REFUSALS.labels(reason).inc()
            elif story.in_style(text) in (None, story.headline.text):
                metrics.GUARD_REFUSALS.labels("style").inc()
            else:
                safe[key] = replace(candidate, text=text)
        return list(safe.values())

    def _story(self, job: Job) -> StaleStory:
        proposal = job.proposal
        evidence = proposal.evidence[0].new if proposal.evidence else ""
        texts = proposal.current_headline, job.old_body, job.new_body
        return StaleStory(*texts, proposal.stale_words, evidence, self.styles.get(proposal.brand), proposal.title)


def is_accepted(candidate: Candidate) -> bool:
    """Whether the reader, if there is one, finds that it fits."""
    reading = candidate.reading
    return reading is None or reading.fits >= max(reading.behind, reading.wrong)


def _is_enough(mend: Candidate | None, job: Job) -> bool:
    """Otherwise the other generators write, and the language model's mend stands only where they have nothing."""
    return bool(mend and job.local_verdict != "certain" and (not mend.reading or mend.reading.wrong < _DOUBTED))


def _is_barts(candidates: Sequence[Candidate]) -> bool:
    return any(candidate.generator == "bart" for candidate in candidates)
