"""Judge one headline against one change of the body, and say why."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from monitor.detector.swaps import Swap
from monitor.messages import Evidence, digest
from monitor.text.diff import Change, Rewrite
from monitor.text.sentences import Sentence, terms_of
from monitor.text.words import stem

_MOST_EVIDENCE = 3
_LONGEST_SENTENCE = 700


@dataclass(frozen=True)
class Assessment:
    headline: Sentence
    change: Change
    swaps: list[Swap]
    score: float
    english: bool = True

    @cached_property
    def lost(self) -> frozenset[str]:
        """Stems of the headline that the opening had, and has no more."""
        return (self.headline.terms & _opening(self.change.old)) - _opening(self.change.new)

    @cached_property
    def gained(self) -> frozenset[str]:
        """Stems that are new in the first sentence."""
        return _opening(self.change.new[:1]) - _opening(self.change.old[:1])

    @property
    def rests_on_old_text(self) -> bool:
        """The headline has a word that left the story altogether, and none that came into its opening."""
        arrived = _opening(self.change.new) - _opening(self.change.old)
        return bool(self.lost - terms_of(self.change.new)) and not self.headline.terms & arrived

    @property
    def advice(self) -> str:
        """A fingerprint of the changed facts, which edits elsewhere in the article leave alone."""
        if self.swaps:
            return digest(sorted({(swap.kind, swap.old_value, swap.new_value) for swap in self.swaps}))
        if self.lost or self.gained:
            return digest(sorted(self.lost), sorted(self.gained))
        return digest(self.change.old_body)

    @property
    def reason(self) -> str:
        if not self.english:
            return " ".join(
                [*map(self._describe, self.swaps), "The text is not English, so only numbers were checked."]
            )
        if self.swaps:
            return " ".join(map(self._describe, self.swaps))
        pairs = zip(self.headline.words, self.headline.tokens, strict=True)
        if words := dict.fromkeys(f"“{word}”" for word, token in pairs if stem(token) in self.lost):
            return f"The story's opening no longer says {', '.join(words)}."
        if self.gained:
            return "The first sentence has changed, and the headline has not."
        return "The story has changed in a way that often leads editors to change the headline."

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        rewrites = [Rewrite(swap.old_sentence, swap.new_sentence) for swap in self.swaps]
        shown = {rewrite.new for rewrite in rewrites}
        others = sorted((r for r in self.change.rewrites if r.new not in shown), key=self._weight, reverse=True)
        # Beside a replaced fact, a change that does not touch the headline only distracts.
        rewrites += [rewrite for rewrite in others if not self.swaps or self._weight(rewrite) >= 1]
        if not rewrites and self.change.old and self.change.new:
            rewrites = [Rewrite(0, 0)]  # sentences were only moved
        return tuple(
            Evidence(old=_text(self.change.old, old), new=_text(self.change.new, new))
            for old, new in list(dict.fromkeys(rewrites))[:_MOST_EVIDENCE]
        )

    def _weight(self, rewrite: Rewrite) -> float:
        old = self.change.old[rewrite.old].stems if rewrite.old is not None else frozenset[str]()
        new = self.change.new[rewrite.new].stems if rewrite.new is not None else frozenset[str]()
        position = rewrite.new if rewrite.new is not None else (rewrite.old or 0) + 1
        touched = len((old ^ new) & self.headline.stems) / max(1, len(self.headline.stems))
        return (2 + 2 * touched) / (1 + position) + touched

    def _describe(self, swap: Swap) -> str:
        was = self.headline.span(*swap.claim)
        if swap.kind == "negation":
            return f"The story {'now negates' if swap.new_value else 'no longer negates'} “{was}”."
        now = self.change.new[swap.new_sentence].span(*swap.replacement)
        return f"The headline says “{was}”, and the story now says “{now}”."


def _opening(sentences: list[Sentence]) -> frozenset[str]:
    return terms_of(sentences[:3])


def _text(sentences: list[Sentence], index: int | None) -> str:
    text = "" if index is None else sentences[index].text
    return text if len(text) <= _LONGEST_SENTENCE else text[: _LONGEST_SENTENCE - 1] + "…"
