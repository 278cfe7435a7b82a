"""Judge each title of a story after a revision: the headline, and any others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from monitor.detector.assess import Assessor
from monitor.detector.assessment import Assessment
from monitor.detector.noise import same_wording
from monitor.detector.state import ArticleState
from monitor.messages import digest
from monitor.text.passages import find_excerpt
from monitor.text.sentences import Sentence


@dataclass(frozen=True)
class TitleJudge:
    """Chooses what each title is compared with, and applies the thresholds."""

    assessor: Assessor
    threshold: float
    strict_threshold: float | None = None
    """The threshold for a title that is judged without an earlier body. With None, no title is judged that way."""
    has_second_opinion: Callable[[str | None], bool] | None = None
    """Whether a language model will be asked about a story from this source."""
    is_audit: bool = False
    """In an audit, the language model is also asked about a story that is not in English and has only one version."""

    def judge(self, before: ArticleState, state: ArticleState) -> list[Assessment]:
        """Return at most one assessment for each title, with the headline's first."""
        found = [a for name, text in state.all_titles.items() if (a := self._judge(name, text, before, state))]
        if not self.asks(state.source):
            return found
        if self.is_audit and not found and before.body is None and self.assessor.checks(state.body or "") == "numbers":
            excerpt = find_excerpt(Sentence(state.headline), state.body or "")
            return [Assessment(excerpt, 0, checked="numbers", is_unsure=True)]
        return [replace(a, is_unsure=True) if not self.is_stale(a) and self._is_worth_asking(a) else a for a in found]

    def asks(self, source: str | None) -> bool:
        """Whether a language model gives a second opinion on stories from this source."""
        return bool(self.has_second_opinion and self.has_second_opinion(source))

    def _is_worth_asking(self, found: Assessment) -> bool:
        if found.checked == "numbers":
            return found.excerpt.has_news
        return found.old_body is not None and found.score >= self.assessor.thresholds["eager"]

    def is_stale(self, found: Assessment) -> bool:
        threshold = self.threshold if found.old_body is not None else self.strict_threshold
        return found.is_unsure or (threshold is not None and found.score >= threshold)

    def without_second_opinion(self) -> TitleJudge:
        return replace(self, has_second_opinion=None)

    def _judge(self, name: str, text: str, before: ArticleState, state: ArticleState) -> Assessment | None:
        """How a title is judged depends on its past. Of its assessments, the most serious is returned."""
        if before.body is None:
            found = self._read_alone(text, state)
        elif not same_wording(before.all_titles.get(name, ""), text):
            found = self._judge_new(name, text, before, state)
        elif dismissal_mark(text) in state.dismissed:
            found = self._judge_unchanged(name, text, before, state, news_only=True)
        elif name in before.contradicted:
            found = self._judge_contradicted(name, text, before, state)
        else:
            found = self._judge_unchanged(name, text, before, state)
        named = (replace(assessment, title=name) for assessment in found)
        return max(named, key=lambda assessment: self._seriousness(assessment, state), default=None)

    def _judge_new(self, name: str, text: str, before: ArticleState, state: ArticleState) -> list[Assessment]:
        """An editor has just read the story and written this title, so it is questioned only if plainly wrong."""
        body = state.body or ""
        if _is_as_accepted(before, text, body):
            return []
        earlier = [
            old for old in _earlier_bodies(before, name, body) if self.assessor.may_be_plainly_wrong(text, old, body)
        ]
        found = [self.assessor.compare(text, old, body, state.source) for old in earlier]
        if any(assessment.follows_update for assessment in found):
            return []
        found = list(filter(self._is_plainly_wrong, found)) or self._compare_at_zero_threshold(text, before, state)
        if any(assessment.swaps or self.is_stale(assessment) for assessment in found):
            return found
        alone = self._read_alone(text, state)
        return found + alone if not found or any(map(self.is_stale, alone)) else found

    def _judge_contradicted(self, name: str, text: str, before: ArticleState, state: ArticleState) -> list[Assessment]:
        """While the story still contradicts the title, it keeps the same proposal, unless a fact has been replaced."""
        found = self._judge_unchanged(name, text, before, state, news_only=True)
        if any(assessment.swaps for assessment in found):
            return found
        alone = self._read_alone(text, state)
        return alone if not found or any(map(self.is_stale, alone)) else found

    def _judge_unchanged(
        self, name: str, text: str, before: ArticleState, state: ArticleState, *, news_only: bool = False
    ) -> list[Assessment]:
        """With `news_only` the reader sees only the changed passages, so it does not report a known fault again."""
        body = state.body or ""
        if same_wording(_baseline(before, name), body):  # the story is back to what the title was written for
            return self._compare_at_zero_threshold(text, before, state)
        earlier = _earlier_bodies(before, name, body)
        return [self.assessor.compare(text, old, body, state.source, news_only=news_only) for old in earlier]

    def _compare_at_zero_threshold(self, text: str, before: ArticleState, state: ArticleState) -> list[Assessment]:
        """A threshold of 0 asks for a proposal on every edit, even one that would not otherwise be assessed."""
        if self.threshold != 0 or not before.body or same_wording(before.body, state.body or ""):
            return []
        return [self.assessor.compare(text, before.body, state.body or "", state.source)]

    def _read_alone(self, text: str, state: ArticleState) -> list[Assessment]:
        """Judge the title against the current body only. The list is empty if that is turned off or impossible."""
        found = None if self.strict_threshold is None else self.assessor.as_it_stands(text, state.body or "")
        return [found] if found else []

    def _seriousness(self, found: Assessment, state: ArticleState) -> tuple[bool, ...]:
        is_stale = self.is_stale(found)
        return is_stale and found.advice not in state.dismissed, bool(found.swaps), is_stale, found.is_urgent

    def _is_plainly_wrong(self, found: Assessment) -> bool:
        if found.swaps or not self.assessor.calibration:
            return bool(found.swaps) or found.rests_on_old_text
        if not found.reading or found.kind != "wrong":
            return False
        return found.rests_on_old_text or (
            self.strict_threshold is not None and found.reading.wrong >= self.strict_threshold
        )


def dismissal_mark(title: str) -> str:
    """A digest that is stored with the dismissed advice, to record that an editor chose to keep this exact title."""
    return digest("title", title)


def _is_as_accepted(before: ArticleState, text: str, body: str) -> bool:
    """Whether the title is the proposal that an editor accepted, and the body has not changed since."""
    accepted = before.accepted and before.accepted.accepted_text
    return bool(accepted and same_wording(accepted, text) and same_wording(before.body or "", body))


def _baseline(before: ArticleState, name: str) -> str:
    """The body that the title was written for, or the previous body where that one is no longer stored."""
    return (before.body if name in before.set_after_baseline else before.baseline or before.body) or ""


def _earlier_bodies(before: ArticleState, name: str, body: str) -> list[str]:
    """The baseline and the previous body, where they differ from `body`. The baseline is first, so it wins a tie."""
    earlier = dict.fromkeys((_baseline(before, name), before.body or ""))
    return [old for old in earlier if not same_wording(old, body)]
