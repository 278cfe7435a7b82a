"""Find the passages of a story that bear on its headline, wherever they stand."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from monitor.text.diff import Change, change_between
from monitor.text.facts import same_casualty_word
from monitor.text.notes import amendments, without_notes
from monitor.text.sentences import Sentence, split_sentences, terms_of

_TOP_WORDS, _LATER_WORDS = 42, 45
"""No further sentence is taken once there are this many words."""
_MOST_LATER = 3
_UPDATE = re.compile(
    r"\W*(?:(?:\w+ )?(?:updated?|latest|breaking)\b.{0,40}?|new ?)(?::(?!\d)|\s[-–—|]\s)", re.IGNORECASE
)


@dataclass(frozen=True)
class Passage:
    """A sentence that bears on the headline, with what it was before."""

    sentence: Sentence
    before: Sentence | None = None
    """The sentence that it replaced, if any."""
    changed: bool = False
    appended: bool = False
    """New, and below everything that was there before."""
    is_amendment: bool = False
    """Part of a correction or an editor's note."""

    @property
    def is_update(self) -> bool:
        """It was added at the end, or is marked as an update or a correction."""
        return self.appended or self.is_amendment or is_labelled_update(self.sentence)


@dataclass(frozen=True)
class Excerpt:
    """A headline and the passages that it is judged against: the opening, and then a few later sentences."""

    headline: Sentence
    passages: tuple[Passage, ...]
    change: Change | None = None
    """The two versions without their notes, where there is an earlier one."""
    replaces: Sentence | None = None

    def proposing(self, candidate: str) -> Excerpt:
        """The same passages under a candidate for the headline's place."""
        return replace(self, headline=Sentence(candidate), replaces=self.replaces or self.headline)

    def shortened(self) -> Excerpt:
        """The lead, every correction or update, and the (changed) passage that shares most words with the headline."""
        others = [passage for passage in self.passages[1:] if passage.changed] or self.passages[1:]
        closest = max(others, key=lambda passage: shared_terms(self.headline, passage.sentence.terms), default=None)
        kept = (*self.passages[:1], closest)
        return replace(self, passages=tuple(p for p in self.passages if p in kept or p.is_update))

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(passage.sentence for passage in self.passages)

    @cached_property
    def earlier_terms(self) -> frozenset[str]:
        """What the earlier version had in its opening and in the place of these passages."""
        old = self.change.old if self.change else []
        replaced = (passage.before if passage.changed else passage.sentence for passage in self.passages)
        return terms_of([*_first(old, _TOP_WORDS), *filter(None, replaced)])

    @property
    def has_news(self) -> bool:
        """Whether the change touched these passages, or took a sentence from the opening."""
        if self.change is None or any(passage.changed for passage in self.passages):
            return True
        old, new = (_first(sentences, _TOP_WORDS) for sentences in (self.change.old, self.change.new))
        return [s.key for s in old] != [s.key for s in new]


def find_excerpt(headline: Sentence, body: str, old_body: str | None = None) -> Excerpt:
    """With an earlier version, the later sentences are among those that changed; without, any can be one."""
    text = without_notes(body, headline)
    change = None if old_body is None else change_between(without_notes(old_body, headline), text)
    story = change.new if change else split_sentences(text)
    opening = list(_first(story, _TOP_WORDS))
    known = {sentence.key for sentence in split_sentences(old_body or "")}
    replaced = (
        {story[j].key: change.old[i] for i, j in change.rewrites if i is not None and j is not None} if change else {}
    )

    # A note is never the lead. A correction is read first, since "she is 91" need share no word with the headline.
    amending = {sentence.key for sentence in amendments(body)}
    in_story, seen = {sentence.key for sentence in story}, known | {sentence.key for sentence in opening}
    later = {sentence.key: sentence for sentence in split_sentences(body) if sentence.key not in seen}
    appended = _appended(story, known) - replaced.keys()
    lead, scores = terms_of(opening[:1]) - headline.terms, {}
    for key, sentence in later.items():
        about = sentence.terms | (replaced[key].terms if key in replaced else frozenset())
        shared = shared_terms(headline, about)
        if key in in_story:
            shared += 2 * is_labelled_update(sentence) + (key in appended)
        shared += 3 * (key in amending)
        if shared >= (1 if change and key in in_story else 2):
            scores[key] = shared + len(about & lead) / (1 + len(lead))
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_LATER]
    chosen = {sentence.key for sentence in _first((later[key] for key in best), _LATER_WORDS)}

    passages = (
        Passage(s, replaced.get(s.key), bool(change) and s.key not in known, s.key in appended, s.key in amending)
        for s in (*opening, *(sentence for key, sentence in later.items() if key in chosen))
    )
    return Excerpt(headline, tuple(passages), change)


def shared_terms(headline: Sentence, terms: frozenset[str]) -> int:
    return sum(term in terms or same_casualty_word(term, terms) for term in headline.terms)


def is_labelled_update(sentence: Sentence) -> bool:
    return bool(_UPDATE.match(sentence.text))


def _appended(story: list[Sentence], known: set[str]) -> set[str]:
    """The new sentences under the last one that was there before."""
    last = max((index for index, sentence in enumerate(story) if sentence.key in known), default=len(story))
    return {sentence.key for sentence in story[last + 1 :]}


def _first(sentences: Iterable[Sentence], words: int) -> Iterator[Sentence]:
    for sentence in sentences:
        if words <= 0:
            return
        words -= sentence.text.count(" ") + 1
        yield sentence
